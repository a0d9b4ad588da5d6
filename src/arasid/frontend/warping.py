"""Feature warping (Pelecanos and Sridharan, 2001), with ARASID 3.4's zeros past each end."""

from functools import cache
from statistics import NormalDist

import numba
import numpy as np

from arasid.arrays import Array


@cache
def _quantiles(window: int) -> Array:
    """The warped value of each rank, at half-rank steps because ties share their ranks."""
    return np.array([NormalDist().inv_cdf((half / 2 + 0.5) / window) for half in range(2 * window - 1)], np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _warp_rows(padded: Array, window: int, quantiles: Array) -> Array:
    reach = window // 2
    count = padded.shape[1] - 2 * reach
    warped = np.empty((count, len(padded)), np.float32)
    below = np.empty(count, np.int32)
    for dimension in range(len(padded)):
        row = padded[dimension]
        for start in range(0, count, 1024):
            size = min(1024, count - start)
            centre = row[start + reach : start + reach + size]
            below[:size] = 0
            # Time is innermost, so that the comparisons run eight or sixteen at once.
            for offset in range(window):
                other = row[start + offset : start + offset + size]
                for t in range(size):
                    below[t] += np.int32(other[t] < centre[t]) + np.int32(other[t] <= centre[t])
            for t in range(size):
                warped[start + t, dimension] = quantiles[below[t] - 1]
    return warped


def warp(frames: Array, window: int) -> Array:
    padded = np.zeros((frames.shape[1], len(frames) + window - 1), np.float32)
    padded[:, window // 2 : window // 2 + len(frames)] = frames.T
    return _warp_rows(padded, window, _quantiles(window))
