"""The inner loop of a bank's wet/dry mixes. Kept apart because importing numba costs start-up time."""

import numpy as np

from arasid.util.arrays import Array
from arasid.util.extras import needing_extra

with needing_extra("a bank of rooms"):
    import numba


@numba.njit(cache=True, nogil=True, fastmath=True)
def mixed_magnitudes(dry: Array, change: Array, mix: float) -> Array:
    """|dry + mix x change|, for complex64 spectra of one shape, in one pass where numpy takes three."""
    base, added, share = dry.ravel().view(np.float32), change.ravel().view(np.float32), np.float32(mix)
    magnitudes = np.empty(dry.size, np.float32)
    for n in range(dry.size):
        real, imaginary = base[2 * n] + share * added[2 * n], base[2 * n + 1] + share * added[2 * n + 1]
        magnitudes[n] = np.sqrt(real * real + imaginary * imaginary)
    return magnitudes.reshape(dry.shape)
