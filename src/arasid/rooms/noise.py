"""Synthetic household noise, and mixing at a signal-to-noise ratio."""

import numpy as np

from arasid.rooms.statistical import colouring
from arasid.util import fourier
from arasid.util.arrays import RATE, Array


def machine_noise(rng: "np.random.Generator", count: int) -> Array:
    """A fan's sloping hiss, half the time with a motor's or the mains' harmonics on it."""
    size = fourier.fast_size(max(count, 512))
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), rng.uniform(40, 300))
    gain = hertz ** -rng.uniform(0.1, 1.2) * colouring(rng, 4, size)
    spectrum = gain * (rng.standard_normal(len(gain)) + 1j * rng.standard_normal(len(gain)))
    if rng.random() < 0.5:
        base = rng.choice([50.0, 60.0, rng.uniform(40, 400)])
        order = np.arange(1, min(int(4000 / base), int(rng.integers(3, 40))))
        tones = rng.standard_normal(len(order)) * order ** -rng.uniform(0.5, 1.5)
        tones *= np.linalg.norm(spectrum) / np.linalg.norm(tones) * 10 ** rng.uniform(-0.7, 0.4)
        spectrum[np.rint(order * base * size / RATE).astype(int)] += tones
    noise = np.fft.irfft(spectrum, size)[:count]
    return (noise / np.abs(noise).max(initial=1e-12)).astype(np.float32)


def excerpt(recording: Array, rng: "np.random.Generator", count: int) -> Array:
    """`count` samples from a random place, going round as often as needed."""
    start = int(rng.integers(len(recording)))
    first = recording[start : start + count]
    return np.resize(np.concatenate([first, recording[: min(start, count - len(first))]]), count)


def add_noise(samples: Array, noise: Array, snr_db: float) -> Array:
    """Both are shaped (samples,). The ratio is of their energies, pauses included."""
    noise_level = np.linalg.norm(noise)
    if noise_level == 0:
        return samples
    return samples + noise * np.float32(np.linalg.norm(samples) / noise_level * 10 ** (-snr_db / 20))
