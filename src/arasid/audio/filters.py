"""Filtering by FFT. scipy.signal would do it too, but takes longer to import than most commands take to run."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arasid.util import fourier
from arasid.util.arrays import Array

BLOCK, BLOCKS_AT_ONCE = 4096, 64


def convolve(samples: Array, response: Array, delay: int = 0) -> Array:
    """The convolution from `delay` on, as long as `samples`, in time and memory that grow in step with them.

    Both signals are cut into blocks (partitioned overlap-save), since numpy does many short FFTs three times as fast
    as one long one.
    """
    if len(samples) == 0:
        return samples
    response = response[: len(samples) + delay]
    block = max(BLOCK, 1 << (len(response) // 16).bit_length())
    parts, count = -(-len(response) // block), -(-(len(samples) + delay) // block)
    padded = np.zeros((parts, 2 * block), np.float32)
    padded[:, :block] = np.pad(2 * block * response, (0, -len(response) % block)).reshape(parts, block)
    transfers, signal = fourier.rfft(padded), np.zeros((count + 1) * block, np.float32)
    signal[block : block + len(samples)] = samples
    pairs, result = sliding_window_view(signal, 2 * block)[::block], np.empty((count, block), np.float32)
    for start in range(0, count, BLOCKS_AT_ONCE):
        first = max(0, start - parts + 1)
        spectra = np.fft.rfft(pairs[first : start + BLOCKS_AT_ONCE], norm="forward")
        total = spectra * transfers[0]
        for lag in range(1, parts):
            total[lag:] += spectra[:-lag] * transfers[lag]
        result[start : start + BLOCKS_AT_ONCE] = np.fft.irfft(total[start - first :])[:, block:]
    return result.ravel()[delay : delay + len(samples)]


@cache
def butterworth_band(low: float, high: float, rate: int) -> Array:
    """The impulse response of a third-order Butterworth band-pass, from its bilinear transfer function."""
    size = 2 ** min(20, int(np.log2(32 * rate / min(low, high - low, rate / 2 - high))))
    bottom, top = np.tan(np.pi * np.array([low, high]) / rate)
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(size)[1:])
    low_pass = (s**2 + bottom * top) / (s * (top - bottom))
    return np.fft.irfft(np.append(0, 1 / ((low_pass + 1) * (low_pass**2 + low_pass + 1))))
