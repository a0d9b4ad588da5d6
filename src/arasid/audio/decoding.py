"""One audio track of any file that FFmpeg plays, decoded by PyAV."""

import io
import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, BinaryIO, cast

import av
import numpy as np

from arasid.audio.timeline import Timeline
from arasid.errors import ArasidError, require
from arasid.util.arrays import RATE, Array

# FFmpeg reads through our handle and is allowed no protocol, so a playlist can open no other file and no address.
OPTIONS = {"protocol_whitelist": "none"}
# A tag that is not UTF-8 is an error until PyAV 19, which drops this option. Python 3.11 gets no newer than 18.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
PLACEHOLDER_BYTES = 0x7FFF0000  # a program that writes WAV to a pipe claims this size or more
STATE_THEIR_LENGTH = ("wav", "w64", "aiff", "caf", "nistsphere", "flac", "wv", "mov")
CLOCKLESS = ("aac", "mp3")  # FFmpeg makes up their timestamps, and wrongly once the rate has changed
SILENCE_FRAME_BYTES = 6  # AMR marks pauses with packets this small, which FFmpeg refuses or fills with noise
LONGEST_WITH_GAPS_S = 24 * 3600
SHORTFALL_S = 0.5
LONGEST_PACKET_S = 5.0


class Track:
    """The track that a player would choose. It can be gone through once, by `runs` or by `measure`."""

    def __init__(self, handle: BinaryIO) -> None:
        head = handle.read(12)
        require(head, "the file is empty")
        require(handle.seekable(), "a pipe cannot be read as a file; `arasid listen -` takes piped audio")
        self._size, is_wav = handle.seek(0, io.SEEK_END), head[8:] == b"WAVE"
        self._wav_size = 8 + int.from_bytes(head[4:8], "little") if is_wav and head[:4] == b"RIFF" else 0
        handle.seek(0)
        try:
            # FFmpeg searches a WAV's first packet for other formats, and each packet costs a call: this size
            # balances the two.
            quick = {"probesize": "32", "max_size": str(min(1024 + 25 * math.isqrt(self._size), 1 << 20))}
            options = OPTIONS | (quick if is_wav else {})
            self._container = av.open(handle, "r", format="wav" if is_wav else None, options=options, **ANY_TAGS)
        except (av.FFmpegError, OSError, ValueError):  # the last two from a seek to where a damaged header points
            raise ArasidError("not audio in a known format (WAV, FLAC, Ogg, MP3, m4a, video ...)") from None
        streams = self._container.streams
        playable = [s for s in streams.audio if s.codec_context and s.codec_context.sample_rate]
        require(playable, "not audio in a known format" if streams.audio else "has no audio track")
        best = streams.best("audio")
        self._track = next((stream for stream in playable if stream is best), playable[0])
        self.rate: int = self._track.codec_context.sample_rate
        self.channels: int = self._track.codec_context.layout.nb_channels

        origin, kind = (self._container.start_time or 0) / av.time_base, self._container.format.name.split(",")[0]
        self._tick, self._clockless = float(self._track.time_base or 0), kind in CLOCKLESS
        start, length = ((ticks or 0) * self._tick for ticks in (self._track.start_time, self._track.duration))
        late = max(0.0, start - origin)
        self.seconds = max(0.0, late + length if length else (self._container.duration or 0) / av.time_base)
        """What the file claims or FFmpeg estimates, and 0 if neither can say."""
        self.exact = bool(length) and kind in STATE_THEIR_LENGTH
        # These may hold more than they claim, but less only if cut. An MP3 starts after 0 only by its header's word.
        self._promised = self.exact or (kind == "mp3" and bool(start)) or (kind == "matroska" and len(streams) == 1)
        self._timeline = Timeline(origin, self.seconds if self.exact else LONGEST_WITH_GAPS_S)
        self._broke_off, self._reached = False, 0

    def close(self) -> None:
        """Frees the decoder, but not the handle."""
        self._container.close()

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        """Reading goes on after damage for as long as it yields anything."""
        while True:
            found = False
            with suppress(av.FFmpegError, OSError, ValueError, IndexError):
                for packet in self._container.demux(self._track):
                    if packet.size:
                        found, self._reached = True, (packet.pos or self._reached) + packet.size
                    yield packet
                return
            if not found:
                self._broke_off = True
                return
            self._timeline.note_hole(self._timeline.position, self._timeline.position)

    def _stamp(self, pts: int | None) -> float | None:
        return None if pts is None or self._clockless else pts * self._tick

    def _span(self, packet: "av.Packet[Any]") -> float:
        """Seconds. The headers within a chain of Oggs claim days."""
        seconds = (packet.duration or 0) * self._tick
        return seconds if 0 < seconds <= LONGEST_PACKET_S else 0.0

    def _decoded(self, packet: "av.Packet[Any]") -> list[av.AudioFrame] | None:
        """None for a pause, or for damage."""
        decoder = self._track.codec_context
        if decoder.name.startswith("amr") and 0 < packet.size <= SILENCE_FRAME_BYTES:
            return None
        try:
            return decoder.decode(packet)
        except av.FFmpegError:
            return None

    def _frames(self) -> Iterator[av.AudioFrame | float]:
        """Decoded frames, and the seconds of silence that stand for what is missing between them."""
        timeline, heard = self._timeline, False
        for packet in self._packets():
            if (frames := self._decoded(packet)) is None:
                seconds = self._span(packet)
                yield timeline.place(self._stamp(packet.pts), seconds) + seconds
                if packet.size > SILENCE_FRAME_BYTES:
                    timeline.note_hole(timeline.position - seconds, timeline.position)
                continue
            for frame in frames:
                heard = True
                if gap := timeline.place(self._stamp(frame.pts), frame.samples / frame.sample_rate):
                    yield gap
                yield frame
        require(heard or not (timeline.holes or self._broke_off), "damaged audio: none of it can be decoded")

    def runs(self, block_seconds: int) -> Iterator[tuple[int, Iterator[Array]]]:
        """Each part that has one format, in turn: its rate, and its float32 blocks shaped (samples, channels)."""
        for shape, run in groupby(self._frames(), _shape):
            if shape:
                yield shape[0], _blocks(cast(Iterator[av.AudioFrame], run), block_seconds * shape[0])
            else:
                count, size = round(sum(cast(Iterator[float], run)) * RATE), block_seconds * RATE
                yield RATE, (np.zeros((min(size, count - at), 1), np.float32) for at in range(0, count, size))

    def measure(self) -> float:
        """The length in seconds, from the packets alone, which is several times as quick as decoding them."""
        if self._container.format.name == "aac":  # only its decoder knows the rate of each packet
            deque(self._frames(), 0)
            return self._timeline.position
        for number, packet in enumerate(self._packets()):
            if not number:  # what an encoder puts before zero is not played
                self._timeline.position = min(0.0, (packet.pts or 0) * self._tick - self._timeline.origin)
            self._timeline.place(self._stamp(packet.pts), self._span(packet))
        return max(self._timeline.position, 0.0)

    def damage(self) -> list[str]:
        """What `runs` could not read, once it has ended."""
        timeline, found = self._timeline, []
        if timeline.holes:
            found.append(f"audio is missing or damaged at {timeline.describe_holes()}; the rest was read")
        stated_size = self._wav_size if 44 < self._wav_size < PLACEHOLDER_BYTES else 0
        short = self._promised and timeline.position < self.seconds - SHORTFALL_S
        # FFmpeg stops at the end of the first of some joined files. Elsewhere an index may follow the sound.
        unread = self._size - (stated_size or self._reached)
        allowed = self.rate if stated_size else max(self._size // 4, 1 << 17)
        if self._broke_off or short or unread < -8:
            claim = f" of {self.seconds:.1f} s" if short else ""
            found.append(f"is cut short at {timeline.position:.1f} s{claim}; what comes before was read")
        elif unread > allowed and len(self._container.streams) == 1:
            found.append(f"ends for a player at {timeline.position:.1f} s, and {unread} more bytes were not read")
        return found


def _shape(frame: av.AudioFrame | float) -> tuple[int, str, str] | None:
    """Rate, sample format and channel layout, or None for silence. A file may change these at any frame."""
    return None if isinstance(frame, float) else (frame.sample_rate, frame.format.name, frame.layout.name)


def _blocks(frames: Iterable[av.AudioFrame], size: int) -> Iterator[Array]:
    """Frames of one shape as float32 blocks of about `size` rows, shaped (samples, channels), full scale 1."""
    waiting, converter = av.AudioFifo(), av.AudioResampler("flt")

    def drain() -> Iterator[Array]:
        if joined := waiting.read():
            if joined.format.name == "s16":  # the commonest form, which numpy converts with nothing to set up
                yield np.multiply(joined.to_ndarray(), 2**-15, dtype=np.float32).reshape(joined.samples, -1)
            else:
                yield from (part.to_ndarray().reshape(part.samples, -1) for part in converter.resample(joined))

    for frame in frames:
        frame.pts = None  # the queue would refuse a jittering clock
        waiting.write(frame)
        if waiting.samples >= size:
            yield from drain()
    yield from drain()
