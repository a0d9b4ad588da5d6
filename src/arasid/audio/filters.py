"""Filtering by FFT. scipy.signal would do it too, but takes longer to import than most commands take to run."""

from functools import cache

import numpy as np

from arasid import fourier
from arasid.arrays import Array


def convolve(samples: Array, response: Array, delay: int = 0) -> Array:
    """The convolution from `delay` on, as long as `samples`. Overlap-add, so long recordings take linear time."""
    response = response[: len(samples) + delay].astype(np.float32)
    if len(samples) == 0:
        return samples
    size = fourier.fast_size(min(len(samples), 6 * len(response) + 4096) + len(response))
    step, transfer = size - len(response), fourier.rfft(response, size)
    result = np.zeros(len(samples) + size, np.float32)
    for start in range(0, len(samples), step):
        result[start : start + size] += np.fft.irfft(fourier.rfft(samples[start : start + step], size) * transfer, size)
    return result[delay : delay + len(samples)]


@cache
def butterworth_band(low: float, high: float, rate: int) -> Array:
    """The impulse response of a third-order Butterworth band-pass, from its bilinear transfer function."""
    size = 2 ** min(20, int(np.log2(32 * rate / min(low, high - low, rate / 2 - high))))
    bottom, top = np.tan(np.pi * np.array([low, high]) / rate)
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(size)[1:])
    low_pass = (s**2 + bottom * top) / (s * (top - bottom))
    return np.fft.irfft(np.append(0, 1 / ((low_pass + 1) * (low_pass**2 + low_pass + 1))))
