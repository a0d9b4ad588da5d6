"""Audio files in and out, whole or in blocks."""

import io
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import soxr

from arasid.errors import ArasidError, require
from arasid.util.arrays import RATE, Array

if TYPE_CHECKING:
    from arasid.audio.decoding import Track

log = logging.getLogger(__name__)

SUFFIXES = (
    *(".wav", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".sph", ".flac", ".wv", ".ape"),
    *(".ogg", ".oga", ".opus", ".spx", ".mp2", ".mp3", ".m4a", ".m4b", ".aac", ".ac3", ".wma", ".amr", ".awb", ".gsm"),
    *(".mka", ".weba", ".3ga", ".3gp", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mts", ".mpg"),
)
"""What is taken for a recording in a folder. A file that is named outright may have any name."""
MOST_HOURS_WHOLE = 8  # of a file that is read whole: 1.8 GB
MOST_CHANNELS = 64
LOWEST_RATE, HIGHEST_RATE = 4_000, 384_000
LOUDEST = 2.0**32  # some programs write floats on an integer's scale


@dataclass(frozen=True)
class Stream:
    """Blocks of float32 samples shaped (samples, channels)."""

    rate: int
    channels: int
    seconds: float
    """The length that is claimed or estimated, or 0. Good for a progress bar; for a limit, use `at_most`."""
    blocks: Iterator[Array]
    exact: bool = True
    """Whether `seconds` is stated, and no estimate."""

    def __post_init__(self) -> None:
        check_format(self.rate, self.channels)

    def at_most(self, seconds: float, complaint: str) -> "Stream":
        """The same stream, refused at once if it states a greater length, and otherwise as soon as it passes it."""
        require(not self.exact or self.seconds <= seconds, complaint)

        def counted() -> Iterator[Array]:
            left = seconds * self.rate
            for block in self.blocks:
                require((left := left - len(block)) >= 0, complaint)
                yield block

        return replace(self, blocks=counted())

    def read(self) -> Array:
        """All that is left, shaped (samples, channels)."""
        return np.concatenate([np.zeros((0, self.channels), np.float32), *self.blocks])


def check_format(rate: int, channels: int) -> None:
    """Refuses a rate, in Hz, or a number of channels that no recording has."""
    require(LOWEST_RATE <= rate <= HIGHEST_RATE, f"a rate of {rate} Hz is outside {LOWEST_RATE}-{HIGHEST_RATE}")
    require(1 <= channels <= MOST_CHANNELS, f"{channels} channels are outside 1-{MOST_CHANNELS}")


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    """Samples shaped (samples,) or (samples, channels), from one rate in Hz to another."""
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def resampled(blocks: Iterable[Array], rate: int, channels: int) -> Iterator[Array]:
    """The same blocks at the package's rate."""
    if rate == RATE:
        yield from blocks
        return
    resampler = soxr.ResampleStream(rate, RATE, channels, dtype="float32")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ArasidError as error:
        raise ArasidError(f"{name}: {error}") from None


def _open_track(source: Path | bytes, closing: ExitStack) -> "Track":
    from arasid.audio.decoding import Track  # here, so that commands which read no file start without FFmpeg

    handle: BinaryIO = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    track = Track(closing.enter_context(handle))
    closing.callback(track.close)
    check_format(track.rate, track.channels)
    return track


def _checked(block: Array, channels: int) -> Array:
    """A part of a joined file that has other channels than the first is mixed down, and heard in each."""
    require(-LOUDEST < block.min() <= block.max() < LOUDEST, "holds samples that are not sound (NaN, infinite or vast)")
    return block if block.shape[1] == channels else np.repeat(block.mean(axis=1, keepdims=True), channels, axis=1)


def _name(source: Path | bytes, name: str) -> str:
    return name or (str(source) if isinstance(source, Path) else "the audio")


def _warn(damage: str) -> None:
    log.warning("warning: %s", damage)


def open_audio(
    source: Path | bytes, name: str = "", block_seconds: int = 5, on_damage: Callable[[str], None] = _warn
) -> Stream:
    """Opens a file, or a file's bytes, as blocks at the package's rate and at the times that a player shows.

    What is missing or damaged is silence, and `on_damage` is told of it at the end. That message and every error, now
    or while reading, start with the file's name.
    """
    name = _name(source, name)
    with _naming(name), ExitStack() as opening:
        track = _open_track(source, opening)
        opened = opening.pop_all()

    def blocks() -> Iterator[Array]:
        with _naming(name), opened:
            for rate, run in track.runs(block_seconds):
                check_format(rate, track.channels)
                checked = (_checked(block, track.channels) for block in run)
                yield from filter(len, resampled(checked, rate, track.channels))
            for damage in track.damage():
                on_damage(f"{name}: {damage}")

    return Stream(RATE, track.channels, track.seconds, blocks(), track.exact)


def audio_seconds(path: Path) -> float:
    """A file's length, without decoding it: from a header that states it, and otherwise by counting packets."""
    with _naming(str(path)), ExitStack() as opened:
        track = _open_track(path, opened)
        return track.seconds if track.exact else track.measure()


def read_channels(source: Path | bytes, name: str = "") -> Array:
    """A whole file at the package's rate, shaped (samples, channels)."""
    stream = open_audio(source, name, 60)
    too_long = f"holds over {MOST_HOURS_WHOLE} hours, counting each channel; cut it into shorter files"
    return stream.at_most(3600 * MOST_HOURS_WHOLE / stream.channels, f"{_name(source, name)}: {too_long}").read()


def read_audio(source: Path | bytes, channel: int = 0, name: str = "") -> Array:
    """One channel of a whole file at the package's rate, shaped (samples,)."""
    samples = read_channels(source, name)
    require(channel < samples.shape[1], f"{_name(source, name)}: has no channel {channel} (the first is 0)")
    return np.ascontiguousarray(samples[:, channel])


def encode_audio(samples: Array, file_format: str = "WAV", subtype: str = "PCM_16") -> bytes:
    """A file's bytes. Samples past full scale are turned down as a whole, never clipped."""
    import soundfile  # here, so that reading starts sooner

    buffer = io.BytesIO()
    peak = np.abs(samples).max(initial=1.0)
    soundfile.write(buffer, samples / peak, RATE, subtype, format=file_format)
    return buffer.getvalue()


def audio_files(folder: Path) -> list[Path]:
    """Audio anywhere under `folder`, less hidden files such as macOS's `._name.wav`."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
