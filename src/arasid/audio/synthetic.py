"""Synthetic voices: a buzz through moving formants. They say nothing, but each is its own."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from arasid.util import fourier
from arasid.util.arrays import RATE, Array, pick, seeded

VOWELS_HZ = np.array(
    [[280, 2250, 2900], [400, 1950, 2550], [550, 1770, 2500], [700, 1650, 2450], [720, 1100, 2500],
     [570, 850, 2400], [440, 1030, 2300], [310, 870, 2250], [500, 1350, 1700]]
)  # fmt: skip
RINGING = 2000  # samples


def _resonance(hertz: float, bandwidth: float) -> Array:
    radius = np.exp(-np.pi * bandwidth / RATE)
    return np.array([1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2])


def _all_pole(samples: Array, *denominators: Array) -> Array:
    """Through each filter in turn. The FFT has room for their ringing to die away."""
    size = fourier.fast_size(len(samples) + RINGING)
    spectrum = np.fft.rfft(samples, size) / np.fft.rfft(reduce(np.convolve, denominators), size)
    return np.fft.irfft(spectrum, size)[: len(samples)]


@dataclass(frozen=True)
class SyntheticVoice:
    pitch: float
    formants: Array
    tilt: float
    breath: float
    hiss_hz: float

    @staticmethod
    def named(name: object) -> "SyntheticVoice":
        rng = seeded("voice", name)
        formants = np.hstack([VOWELS_HZ, np.tile([3400, 4400], (len(VOWELS_HZ), 1))])
        formants = formants * rng.uniform(0.88, 1.2) * rng.normal(1, 0.06, formants.shape)
        return SyntheticVoice(
            rng.uniform(90, 240), formants, rng.uniform(0.75, 0.95), rng.uniform(0.003, 0.02), rng.uniform(2800, 5500)
        )

    def _syllable(self, rng: np.random.Generator) -> Array:
        count = round(rng.uniform(0.12, 0.3) * RATE)
        pitch = self.pitch * np.geomspace(rng.uniform(0.88, 1.15), rng.uniform(0.88, 1.15), count)
        pulses = np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0)
        buzz = pulses - pulses.mean() + self.breath * rng.standard_normal(count)
        formants = pick(rng, list(self.formants)) * rng.normal(1, 0.03, 5)
        sound = _all_pole(buzz, np.array([1, -self.tilt]), *(_resonance(hz, 60 + 0.04 * hz) for hz in formants))
        sound *= np.hanning(count) ** 0.4 * rng.uniform(0.5, 1) / sound.std()
        hiss = _all_pole(rng.standard_normal(round(0.07 * RATE)), _resonance(self.hiss_hz * rng.uniform(0.9, 1.1), 700))
        return np.append(0.15 * hiss * np.hanning(len(hiss)) / hiss.std(), sound) if rng.random() < 0.35 else sound

    def speak(self, seconds: float, take: object = 0) -> Array:
        """Samples (samples,) that depend on the voice and `take` alone."""
        rng, count = seeded("take", self.pitch, take), round(seconds * RATE)
        parts: list[Array] = []
        while sum(map(len, parts)) < count:
            parts += [self._syllable(rng) for _ in range(rng.integers(2, 6))]
            parts.append(np.zeros(round(rng.uniform(0.08, 0.35) * RATE)))
        speech = np.concatenate(parts)[:count] + 0.003 * rng.standard_normal(count)
        return (0.7 * speech / np.abs(speech).max()).astype(np.float32)
