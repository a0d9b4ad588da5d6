"""More voices than a corpus has: each speaker at other speeds, and with the vocal tract moved apart from the pitch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arasid.audio.files import resample
from arasid.diarization.sound import FRAME, LEVEL_BINS, spectra_of
from arasid.frontend.vad import moving_max
from arasid.rooms.noise import excerpt
from arasid.util.arrays import RATE, Array, decibels

FFT_SIZE, HOP = 512, 128
ENVELOPE_ORDER, ENVELOPE_PASSES = 32, 3
PAUSE_SHARE = 0.3
MOST_GAIN = 3.0  # nepers
TRACT_SCALES, TRACT_SHARES = (1.0, 0.84, 1.1), (0.6, 0.25, 0.15)
"""Played at a speed that puts the formants back, these are the same person 3 semitones higher and 1.7 lower."""


def excerpt_at_speed(recording: Array, speed: float, rng: np.random.Generator, count: int) -> Array:
    """`count` samples from a random place in `recording` (samples,), played `speed` times as fast."""
    rate = int(round(RATE * speed, -2))
    return resample(excerpt(recording, rng, count * rate // RATE + 2).astype(np.float32), rate, RATE)[:count]


def spoken_frames(samples: Array) -> Array:
    """For each `FRAME` of close speech (samples,), whether it is loud enough to be speech and no breath or rustle."""
    levels = decibels(np.square(spectra_of(samples[:, None])[0, :, LEVEL_BINS]).sum(axis=1))
    quiet, loud = np.quantile(levels, [0.05, 0.95])
    return levels > np.maximum(moving_max(levels, 40) - 22, max(loud - 35, min(quiet + 8, loud - 10)))


def without_pauses(samples: Array) -> Array:
    """Pauses are cut to a sixth of a second, or many short crops would hold no speech."""
    kept = np.repeat(moving_max(spoken_frames(samples), 2), FRAME)
    return samples[: len(kept)][kept]


def _envelope(levels: Array) -> Array:
    """Log magnitudes (frames, bins) without their harmonics. Each pass lifts it towards their peaks."""
    bins = levels.shape[1]
    cosines = np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, np.arange(ENVELOPE_ORDER))).astype(np.float32)
    cosines /= np.linalg.norm(cosines, axis=0)
    envelope = levels
    for _ in range(ENVELOPE_PASSES):
        envelope = np.maximum(levels, envelope) @ cosines @ cosines.T
    return envelope


def scale_formants(samples: Array, scales: Sequence[float]) -> Array:
    """Shaped (scales, samples): the speech with each formant's frequency multiplied, and its pitch and timing kept."""
    from scipy.signal import istft, stft

    framing = {"nperseg": FFT_SIZE, "noverlap": FFT_SIZE - HOP}
    spectra = stft(np.pad(samples, (0, FFT_SIZE)), **framing)[2].T
    envelope, bins = _envelope(np.log(np.abs(spectra) + np.float32(1e-7))), np.arange(spectra.shape[1])

    def scaled(scale: float) -> Array:
        moved = envelope[:, np.minimum(np.rint(bins / scale).astype(int), bins[-1])]
        return istft((spectra * np.exp(np.minimum(moved - envelope, MOST_GAIN))).T, **framing)[1][: len(samples)]

    return np.stack([samples if scale == 1 else scaled(scale) for scale in scales])


@dataclass(frozen=True)
class Voices:
    """The training speakers."""

    speech: Sequence[Array]
    """Each one's 16-bit samples, shaped (`TRACT_SCALES`, samples)."""
    corpora: Sequence[str]
    """Each one's."""

    @cached_property
    def _shares(self) -> Array:
        """By the root of their seconds, so that those with little speech are neither lost nor learnt by heart."""
        roots = np.sqrt([own.shape[1] for own in self.speech])
        return roots / roots.sum()

    def draw_group(self, rng: np.random.Generator, size: int) -> Array:
        """The numbers of `size` speakers of one corpus, who differ if it has as many."""
        corpus = self.corpora[rng.choice(len(self.speech), p=self._shares)]
        shares = self._shares * (np.array(self.corpora) == corpus)
        return rng.choice(len(shares), size, replace=self.corpora.count(corpus) < size, p=shares / shares.sum())

    def say(self, speaker: int, speed: float, rng: np.random.Generator, count: int) -> Array:
        """`count` samples with the formants at `speed` times their own, and at times at another pitch."""
        version = rng.choice(len(TRACT_SCALES), p=TRACT_SHARES)
        return excerpt_at_speed(self.speech[speaker][version], speed / TRACT_SCALES[version], rng, count) / 2**15

    def say_with_pause(self, speaker: int, speed: float, rng: np.random.Generator, count: int) -> Array:
        """As `say`, but up to two fifths of it may be silence, as in what is heard later."""
        pause = int(rng.uniform(0.1, 0.4) * count) * (rng.random() < PAUSE_SHARE)
        speech = self.say(speaker, speed, rng, count - pause)
        quietest = np.abs(speech[: len(speech) // FRAME * FRAME]).reshape(-1, FRAME).sum(axis=1).argmin()
        return np.insert(speech, int(quietest * FRAME + FRAME // 2), np.zeros(pause, np.float32))

    def samples(self, rng: np.random.Generator, people: int, count: int) -> list[Array]:
        """`count` samples of each of some random speakers."""
        return [self.say(speaker, 1, rng, count) for speaker in rng.integers(len(self.speech), size=people)]
