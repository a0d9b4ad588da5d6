"""What numpy's FFT needs to match scipy's, which is no faster, and is slow to import and large to install."""

import numpy as np

from arasid.util.arrays import Array


def rfft(samples: Array, size: int | None = None) -> Array:
    """The unscaled spectrum, shaped (..., size // 2 + 1). numpy stays in float32 only when it scales."""
    spectrum = np.fft.rfft(samples, size, norm="forward")
    spectrum *= size or samples.shape[-1]
    return spectrum


def fast_size(least: int) -> int:
    """The least length from `least` up whose only prime factors are 2, 3 and 5."""
    best, fives = 1 << (least - 1).bit_length(), 1
    while fives < best:
        odd = fives
        while odd < best:
            best = min(best, odd << ((least - 1) // odd).bit_length())
            odd *= 3
        fives *= 5
    return best
