"""Samples from bytes that arrive piece by piece, raw or after a WAV header."""

import io
import re
import struct
from dataclasses import dataclass

import numpy as np
import soundfile

from arasid.audio.files import check_format
from arasid.errors import ArasidError, require
from arasid.util.arrays import Array

RAW_SUBTYPES = {"s16le": "PCM_16", "s32le": "PCM_32", "f32le": "FLOAT"}
SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
WAV = re.compile(rb"(RIFF|RF64)....WAVE", re.DOTALL)
TRAILER = re.compile(rb"LIST|id3 |ID3 |cue |smpl|bext|iXML|JUNK")
OTHER_FILE = re.compile(rb"fLaC|OggS|ID3[\2-\4]|....ftyp|\x1aE\xdf\xa3|FORM|caff|\.snd|RIFX|riff|#!AMR|NIST", re.DOTALL)
UNKNOWN_LENGTH = 0x7FFF0000  # a recorder that cannot seek back claims 2 GiB or so, or nothing
LONGEST_CHUNK = 1 << 24
HOW_TO_DECODE = "decode it first, as in `ffmpeg -i SOURCE -f wav - | arasid listen -`"


@dataclass(frozen=True)
class PcmFormat:
    """Little-endian, interleaved samples. `subtype` is libsndfile's name for their type."""

    rate: int
    channels: int
    subtype: str

    def __post_init__(self) -> None:
        check_format(self.rate, self.channels)
        require(self.subtype in SAMPLE_BYTES, f"the audio is compressed ({self.subtype}); {HOW_TO_DECODE}")

    @property
    def frame_bytes(self) -> int:
        return SAMPLE_BYTES[self.subtype] * self.channels

    def decode(self, frames: bytes) -> Array:
        """Float32 samples shaped (samples, channels)."""
        layout = {"samplerate": self.rate, "channels": self.channels, "subtype": self.subtype, "endian": "LITTLE"}
        return soundfile.read(io.BytesIO(frames), dtype="float32", always_2d=True, format="RAW", **layout)[0]


class PcmDecoder:
    """`format` holds until a WAV header says otherwise. WAV files may follow one another."""

    def __init__(self, assumed: PcmFormat) -> None:
        self.format = assumed
        self._pending, self._described, self._begun = bytearray(), b"", False
        self._in_header, self._padding = False, 0
        self._left = 0.0  # bytes of samples before a chunk may come again

    def feed(self, data: bytes) -> Array:
        """The samples that `data` completes, shaped (samples, channels)."""
        self._pending += data
        frames = b""
        while True:
            if not self._left and not self._read_chunk():
                break
            if self._left:
                size = self.format.frame_bytes
                count = int(min(self._left, len(self._pending))) // size * size
                frames += self._take(count)
                self._left -= count
                if self._left >= size:
                    break
                self._left, self._padding = 0, self._padding + int(self._left)
        samples = self.format.decode(frames)
        require((np.abs(samples) < 1e4).all(), "the piped bytes are not samples of the type given; see --format")
        return samples

    def _take(self, count: int) -> bytes:
        taken = bytes(self._pending[:count])
        del self._pending[:count]
        return taken

    def _read_chunk(self) -> bool:
        """Reads what comes before or between samples. False if that takes more bytes."""
        # Writers disagree on whether a chunk of odd length is padded.
        head = bytes(self._pending[: self._padding + 12])
        if len(head) < self._padding + 12:
            return False
        skipped = next((n for n in (self._padding, 0) if WAV.match(head, n) or TRAILER.match(head, n)), None)
        start = self._padding if self._in_header else skipped
        if start is None or not (self._described or self._in_header or WAV.match(head)):
            require(self._begun or not OTHER_FILE.match(head), f"the piped audio is not raw or WAV; {HOW_TO_DECODE}")
            self._left, self._begun = np.inf, True  # there is no header, or it claimed too little
            return True
        name, size = struct.unpack_from("<4sI", head, start)
        if WAV.match(head, start):
            self._take(start + 12)
            self._in_header, size = True, 0
        elif name == b"data":
            self._take(start + 8)
            self._obey_header()
            self._in_header, self._left = False, size if 0 < size < UNKNOWN_LENGTH else np.inf
        else:
            require(size <= LONGEST_CHUNK, "the piped WAV header is damaged")
            if len(self._pending) < start + 8 + size:
                return False
            chunk = self._take(start + 8 + size)[start:]
            self._described = chunk + bytes(size % 2) if name == b"fmt " else self._described
        self._padding = size % 2
        return True

    def _obey_header(self) -> None:
        body = b"WAVE" + self._described + b"data" + bytes(4)
        try:
            info = soundfile.info(io.BytesIO(b"RIFF" + struct.pack("<I", len(body)) + body))
        except soundfile.LibsndfileError:
            raise ArasidError(f"the piped WAV header is damaged, or its audio compressed; {HOW_TO_DECODE}") from None
        found = PcmFormat(info.samplerate, info.channels, info.subtype)
        require(not self._begun or found == self.format, "the piped WAV files differ in rate, channels or depth")
        self.format, self._begun = found, True
