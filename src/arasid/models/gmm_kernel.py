"""The inner loops of GMM statistics and scoring. Kept apart because importing numba costs start-up time."""

import numpy as np

from arasid.arrays import Array
from arasid.extras import needing_extra

with needing_extra("a GMM system"):
    import numba

PRUNE = 9.0  # Gaussians this many nats below a frame's best hold about a ten-thousandth of it each
FOLD = 8


@numba.njit(cache=True, nogil=True, fastmath=True)
def accumulate(joint: Array, expanded: Array, sums: Array) -> float:
    """Adds each row of `expanded` to `sums`, weighted by its posteriors. Returns the frames' log-likelihood.

    `joint` has a multiple of `FOLD` columns. Few Gaussians matter to a frame, so they are sought `FOLD` at a time.
    """
    width, groups = sums.shape[1], np.uint64(joint.shape[1] // FOLD)
    peaks, hopeful = np.empty(groups, np.float32), np.empty(groups, np.uint64)
    chosen, shares = np.empty(joint.shape[1], np.uint64), np.empty(joint.shape[1], np.float32)
    log_likelihood = 0.0
    for t in range(len(joint)):
        row = joint[t]
        for group in range(groups):
            peak = row[group]
            for member in range(1, FOLD):
                value = row[group + np.uint64(member) * groups]
                peak = value if value > peak else peak
            peaks[group] = peak
        best = peaks[0]
        for group in range(groups):
            best = peaks[group] if peaks[group] > best else best
        limit, found, kept = best - np.float32(PRUNE), 0, 0
        for group in range(groups):
            hopeful[np.uint32(found)] = group
            found += peaks[group] >= limit
        for index in range(found):
            for member in range(FOLD):
                gaussian = hopeful[index] + np.uint64(member) * groups
                chosen[np.uint32(kept)] = gaussian
                kept += row[gaussian] >= limit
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
