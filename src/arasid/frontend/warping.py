"""Feature warping (Pelecanos and Sridharan, 2001), with ARASID 3.4's zeros past each end."""

from functools import cache
from statistics import NormalDist

import numpy as np

from arasid.arrays import Array
from arasid.extras import needing_extra

with needing_extra("feature warping"):
    import numba

BLOCK = 2048


@cache
def _quantiles(window: int) -> Array:
    """The warped value of each rank, at half-rank steps because ties share their ranks."""
    return np.array([NormalDist().inv_cdf((half / 2 + 0.5) / window) for half in range(2 * window - 1)], np.float32)


@numba.njit(inline="always")
def _add_half_ranks(total: np.int32, other: float, centre: float) -> np.int32:
    return np.int32(np.int32(total + np.int32(other < centre)) + np.int32(other <= centre))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _warp_rows(padded: Array, window: int, quantiles: Array) -> Array:
    reach = window // 2
    count = padded.shape[1] - 2 * reach
    warped = np.empty((count, len(padded)), np.float32)
    below = np.empty(BLOCK, np.int32)
    for dimension in range(len(padded)):
        for start in range(0, count, BLOCK):
            size, row = min(BLOCK, count - start), padded[dimension, start:]
            centre = row[reach:]
            below[:] = 0
            # Time is innermost but for eight unrolled neighbours, so the comparisons run many at once.
            for offset in range(0, window - 7, 8):
                others = row[offset:]
                for t in range(size):
                    total = below[t]
                    for k in range(8):
                        total = _add_half_ranks(total, others[np.uint64(t + k)], centre[t])
                    below[t] = total
            for offset in range(window // 8 * 8, window):
                others = row[offset:]
                for t in range(size):
                    below[t] = _add_half_ranks(below[t], others[t], centre[t])
            for t in range(size):
                warped[start + t, dimension] = quantiles[np.uint32(below[t] - 1)]
    return warped


def warp(frames: Array, window: int) -> Array:
    """Frames (frames, features), each value replaced by the normal quantile of its rank among `window` frames."""
    padded = np.zeros((frames.shape[1], len(frames) + window - 1), np.float32)
    padded[:, window // 2 : window // 2 + len(frames)] = frames.T
    return _warp_rows(padded, window, _quantiles(window))
