"""The audio behind `wav.scp` values: files, commands, and reverberant copies made on the fly."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from arasid.audio.files import audio_seconds, encode_audio, read_audio, read_channels
from arasid.errors import ArasidError, describe, require
from arasid.recipe.data.datadir import Utterance
from arasid.rooms.noise import add_noise, excerpt, machine_noise
from arasid.rooms.response import reverberate as in_room
from arasid.util.arrays import RATE, Array, seeded

COPY_COMMAND = "arasid-recipe reverberate "
MOST_OVERSHOOT_S = 0.5
FANS = 32
STEP = 2.0**-15


@dataclass(frozen=True)
class Copy:
    """A reverberant copy. In `wav.scp` it is a real command that Kaldi can run; here it is run in process."""

    source: str
    start: float
    end: float
    channel: int
    response: str
    noise: str
    """A recording, or empty for a synthetic fan."""
    snr_db: float
    seed: str

    def command(self) -> str:
        return COPY_COMMAND + shlex.join(["--", *map(str, vars(self).values())]) + " |"

    @staticmethod
    def parse(command: str) -> "Copy":
        try:
            _, source, start, end, channel, response, noise, snr, seed = shlex.split(command[len(COPY_COMMAND) : -1])
            return Copy(source, float(start), float(end), int(channel), response, noise, float(snr), seed)
        except ValueError:
            raise ArasidError(f"cannot read the command '{command}'") from None

    def samples(self) -> Array:
        """Shaped (samples,), and cut to 16 bits, so that they are the same in process as through the command."""
        samples = _cut(_recording(self.source), self.start, self.end, self.channel)
        if self.response:
            samples = in_room(samples, _small_file(self.response))
        if self.snr_db < float("inf"):
            rng, count = seeded(self.seed), len(samples)
            noise = excerpt(_small_file(self.noise) if self.noise else _fan(int(rng.integers(FANS))), rng, count)
            samples = add_noise(samples, noise, self.snr_db)
        peak = max(1.0, samples.max(initial=0), -samples.min(initial=0))
        steps = np.floor(samples / np.float32(peak * STEP))
        return np.minimum(steps, 1 / STEP - 1, out=steps) * STEP


def reverberate(fields: list[str]) -> None:
    """The command that `Copy.command` writes."""
    sys.stdout.buffer.write(encode_audio(Copy.parse(f"{COPY_COMMAND}{shlex.join(['--', *fields])} |").samples()))


@lru_cache(maxsize=FANS)
def _fan(number: int) -> Array:
    return machine_noise(seeded("test fan", number), 10 * RATE)


@lru_cache(maxsize=128)
def _small_file(path: str) -> Array:
    return read_audio(Path(path))


@lru_cache(maxsize=3)  # neighbours in a sorted directory often share a recording
def _recording(source: str) -> Array:
    if not source.endswith("|"):
        return read_channels(Path(source))
    if source.startswith(COPY_COMMAND):
        return Copy.parse(source).samples()[:, None]
    done = subprocess.run(["bash", "-o", "pipefail", "-c", source[:-1]], stdin=subprocess.DEVNULL, capture_output=True)
    complaint = done.stderr.decode(errors="replace").strip()[-300:]
    require(done.returncode == 0, f"the command '{source}' ended with status {done.returncode}. {complaint}".strip())
    return read_channels(done.stdout, f"the output of '{source}'")


def _cut(recording: Array, start: float, end: float, channel: int) -> Array:
    seconds = len(recording) / RATE
    require(channel < recording.shape[1], f"the recording has no channel {channel} (the first is 0)")
    require(end <= seconds + MOST_OVERSHOOT_S, f"the segment ends at {end:g} s, and the recording at {seconds:g} s")
    samples = recording[round(start * RATE) : None if end < 0 else round(end * RATE), channel]
    require(len(samples) <= 3600 * RATE, "an utterance may last an hour at most; cut it with a segments file")
    return samples.copy()


def load(utterance: Utterance) -> Array:
    """Samples (samples,) at the package's rate."""
    try:
        return _cut(_recording(utterance.source), utterance.start, utterance.end, utterance.channel)
    except (ArasidError, OSError) as error:
        raise ArasidError(f"{utterance.id}: {describe(error)}") from None


def load_readable(utterances: Iterable[Utterance], problems: list[str]) -> Iterator[tuple[Utterance, Array]]:
    """Skips what cannot be read, and adds the reasons to `problems`."""
    for utterance in utterances:
        try:
            yield utterance, load(utterance)
        except ArasidError as error:
            problems.append(str(error))


def with_durations(utterances: Iterable[Utterance], problems: list[str]) -> list[Utterance]:
    """Fills in `seconds`, without decoding where that can be done. Drops and notes what has no audio."""
    timed = []
    for utterance in utterances:
        try:
            if utterance.seconds is None:
                whole_file = not utterance.recording and not utterance.source.endswith("|")
                seconds = audio_seconds(Path(utterance.source)) if whole_file else 0
                utterance = replace(utterance, seconds=seconds or len(load(utterance)) / RATE)
            require(utterance.seconds, f"{utterance.source}: holds no audio")
            timed.append(utterance)
        except (ArasidError, OSError) as error:
            problems.append(describe(error))
    return timed
