"""Feature warping (Pelecanos and Sridharan, 2001), with ARASID 3.4's zeros past each end."""

from functools import cache
from statistics import NormalDist

import numpy as np

from arasid.util.arrays import Array
from arasid.util.extras import needing_extra

with needing_extra("feature warping"):
    import numba

BLOCK = 2048
LEVELS = 32_000


@cache
def _quantiles(window: int) -> Array:
    """The warped value of each rank, at half-rank steps because ties share their ranks."""
    return np.array([NormalDist().inv_cdf((half / 2 + 0.5) / window) for half in range(2 * window - 1)], np.float32)


@numba.njit(inline="always")
def _half_rank(values: Array, centre: float) -> int:
    """Twice the number of `values` below `centre`, plus those that equal it."""
    total = np.int32(0)
    for index in range(len(values)):
        total = np.int32(np.int32(total + np.int32(values[index] < centre)) + np.int32(values[index] <= centre))
    return int(total)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _warp_rows(padded: Array, scales: Array, window: int, quantiles: Array) -> Array:
    """Values are ranked as 16-bit levels, sixteen at a time, and again exactly where two share a level."""
    reach = window // 2
    count = padded.shape[1] - 2 * reach
    warped = np.empty((count, len(padded)), np.float32)
    levels, below, alike = np.empty(padded.shape[1], np.int16), np.empty(BLOCK, np.int16), np.empty(BLOCK, np.int16)
    for dimension in range(len(padded)):
        row, scale = padded[dimension], scales[dimension]
        for t in range(len(row)):
            levels[t] = np.int16(np.int32(np.floor(row[t] * scale)))
        for start in range(0, count, BLOCK):
            size, centre = min(BLOCK, count - start), levels[start + reach :]
            below[:], alike[:] = 0, 0
            # Time is innermost but for ten unrolled neighbours, so the comparisons run many at once.
            for offset in range(0, window - 9, 10):
                others = levels[start + offset :]
                for t in range(size):
                    fewer, same = below[t], alike[t]
                    for k in range(10):
                        other = others[np.uint64(t + k)]
                        fewer, same = np.int16(fewer + (other < centre[t])), np.int16(same + (other == centre[t]))
                    below[t], alike[t] = fewer, same
            for offset in range(window // 10 * 10, window):
                others = levels[start + offset :]
                for t in range(size):
                    below[t], alike[t] = below[t] + (others[t] < centre[t]), alike[t] + (others[t] == centre[t])
            for t in range(size):
                at = start + t
                half = 2 * below[t] + 1 if alike[t] == 1 else _half_rank(row[at : at + window], row[at + reach])
                warped[np.uint64(at), dimension] = quantiles[np.uint32(half - 1)]
    return warped


def warp(frames: Array, window: int) -> Array:
    """Frames (frames, features), each value replaced by the normal quantile of its rank among `window` frames."""
    padded = np.zeros((frames.shape[1], len(frames) + window - 1), np.float32)
    padded[:, window // 2 : window // 2 + len(frames)] = frames.T
    scales = LEVELS / np.abs(padded).max(axis=1, initial=1e-20)
    return _warp_rows(padded, scales, window, _quantiles(window))
