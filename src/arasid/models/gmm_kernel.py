"""The inner loops of GMM statistics and scoring. Kept apart because importing numba costs start-up time."""

import numba
import numpy as np

from arasid.arrays import Array

PRUNE = 9.0  # Gaussians this many nats below a frame's best hold about a ten-thousandth of it each


@numba.njit(cache=True, nogil=True, fastmath=True)
def accumulate(joint: Array, expanded: Array, sums: Array) -> float:
    """Adds each row of `expanded` to `sums`, weighted by its posteriors. Returns the frames' log-likelihood."""
    count, width = sums.shape
    chosen = np.empty(count, np.uint32)
    shares = np.empty(count, np.float32)
    # Distances from a common ceiling are positive floats, which order as their bits do; integer minima vectorise.
    gaps = np.empty(count, np.float32)
    bits = gaps.view(np.int32)
    log_likelihood = 0.0
    for t in range(len(joint)):
        row = joint[t]
        for c in range(count):
            gaps[c] = np.float32(1000.0) - row[c]
        nearest = bits[0]
        for c in range(count):
            nearest = min(nearest, bits[c])
        best = np.float32(1000.0) - np.int32(nearest).view(np.float32)
        limit = best - np.float32(PRUNE)
        kept = 0
        for c in range(count):
            chosen[np.uint32(kept)] = c
            kept += row[c] >= limit
        total = np.float32(0)
        for k in range(kept):
            shares[k] = np.exp(row[chosen[k]] - best)
            total += shares[k]
        log_likelihood += best + np.log(total)
        frame = expanded[t]
        for k in range(kept):
            share, target = shares[k] / total, sums[chosen[k]]
            for d in range(width):
                target[d] += share * frame[d]
    return log_likelihood


@numba.njit(cache=True, nogil=True, fastmath=True)
def add_exponentials(terms: Array, rows: Array, totals: Array) -> None:
    """totals[rows] += exp(terms), to a few parts in a million, and far faster than numpy. Overwrites `terms`."""
    bits = np.empty(terms.shape[1], np.int32)
    powers = bits.view(np.float32)
    for index in range(len(rows)):
        source, target = terms[index], totals[rows[index]]
        for m in range(len(source)):
            value = min(max(source[m], np.float32(-80)), np.float32(80)) * np.float32(1.4426950408889634)
            whole = np.floor(value + np.float32(0.5))
            bits[m] = (np.int32(whole) + np.int32(127)) << np.int32(23)
            source[m] = (value - whole) * np.float32(0.6931471805599453)
        for m in range(len(source)):
            x = source[m]
            series = np.float32(1 / 24) + x * (np.float32(1 / 120) + x * np.float32(1 / 720))
            series = np.float32(1) + x * (np.float32(1) + x * (np.float32(0.5) + x * (np.float32(1 / 6) + x * series)))
            target[m] += powers[m] * series
