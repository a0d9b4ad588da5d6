"""Rooms and microphones drawn from a statistical model: quick, endless, and as coloured as real ones."""

import numpy as np

from arasid.audio.filters import convolve
from arasid.util import fourier
from arasid.util.arrays import RATE, Array

OCTAVES_HZ = 62.5 * 2.0 ** np.arange(8)


def _octave_curve(values: Array, size: int) -> Array:
    """Values given at evenly spaced log frequencies from 62.5 to 8000 Hz, at each bin of a `size`-point FFT."""
    position = np.log2(np.maximum(np.fft.rfftfreq(size, 1 / RATE), OCTAVES_HZ[0]) / OCTAVES_HZ[0])
    return np.interp(position, np.linspace(0, len(OCTAVES_HZ) - 1, len(values)), values)


def colouring(rng: "np.random.Generator", spread_db: float, size: int) -> Array:
    """A random gain at each FFT bin: a broad shape with third-octave ripple on it."""
    shape = _octave_curve(rng.normal(0, spread_db, 5), size) + _octave_curve(rng.normal(0, spread_db / 2, 22), size)
    return 10 ** (shape / 20)


def statistical_response(rng: "np.random.Generator", rt60: float, drr_db: float) -> Array:
    """A direct path, a few discrete reflections, and decaying noise whose treble dies first (Polack's model)."""
    size = fourier.fast_size(round((1.1 * rt60 + 0.05) * RATE))
    time = np.arange(size) / RATE
    arrivals = rng.standard_normal(size)
    # Echoes start sparse and grow dense; scaling keeps the expected energy at each moment.
    density = np.clip((time / rng.uniform(0.01, 0.06)) ** 2, 0.01, 1)
    arrivals *= (rng.random(size) < density) / np.sqrt(density) * (time > rng.uniform(0.002, 0.008))
    spectrum = fourier.rfft(arrivals) * colouring(rng, 2.5, size)
    octaves = np.arange(len(OCTAVES_HZ))
    band_rt60 = rt60 * np.exp(-rng.uniform(0, 0.22) * np.maximum(octaves - 4, 0) + rng.normal(0, 0.08, len(octaves)))
    tail = np.zeros(size)
    for octave, band in zip(np.eye(len(octaves)), band_rt60, strict=True):
        tail += np.fft.irfft(spectrum * _octave_curve(octave, size), size) * 10 ** (-3 * time / band)
    tail *= 10 ** (-drr_db / 20) / np.linalg.norm(tail)
    tail[0] += 1
    return tail.astype(np.float32)


def through_microphone(samples: Array, rng: "np.random.Generator", spread_db: float = 3.0) -> Array:
    """Random colouring, often with thin bass, and sometimes with the top of the band missing."""
    size = 512
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 1)
    gain = colouring(rng, spread_db, size)
    if rng.random() < 0.5:
        gain /= np.sqrt(1 + (rng.uniform(60, 350) / hertz) ** 4)
    if rng.random() < 0.25:
        gain /= np.sqrt(1 + (hertz / rng.uniform(3500, 7500)) ** rng.choice([4, 8]))
    return convolve(samples, np.roll(np.fft.irfft(gain), size // 2) * np.hanning(size), size // 2)
