"""The inner loops of GMM statistics and scoring. Kept apart because importing numba costs start-up time."""

import numpy as np

from arasid.util.arrays import Array
from arasid.util.extras import needing_extra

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


@numba.njit(cache=True, nogil=True, error_model="numpy")
def align(joint: Array, frames: Array, means: Array, deviations: Array, top: int) -> tuple[Array, Array, Array]:
    """Pairs each frame with its `top` Gaussians, and sorts the pairs by Gaussian.

    Gives each pair's row (the whitened distance, a one, the log posterior), its frame, and each Gaussian's first pair.
    """
    count, dimension = frames.shape
    chosen, best = np.zeros((count, top), np.int64), np.full((count, top), -np.inf, np.float32)
    starts = np.zeros(len(means) + 1, np.int64)
    for t in range(count):
        row, own, values, least = joint[t], chosen[t], best[t], -np.inf
        for gaussian in range(len(row)):
            if row[gaussian] > least:
                rank = top - 1
                while rank and values[rank - 1] < row[gaussian]:
                    own[rank], values[rank] = own[rank - 1], values[rank - 1]
                    rank -= 1
                own[rank], values[rank] = gaussian, row[gaussian]
                least = values[top - 1]
        for gaussian in own:
            starts[gaussian + 1] += 1
    starts = np.cumsum(starts)
    inputs, rows, places = (
        np.empty((count * top, dimension + 2), np.float32),
        np.empty(count * top, np.int64),
        starts.copy(),
    )
    for t in range(count):
        total = np.float32(0)
        for value in best[t]:
            total += np.exp(value - best[t, 0])
        frame, excess = frames[t], np.log(total)
        for rank in range(top):
            gaussian = chosen[t, rank]
            target, mean, deviation = inputs[places[gaussian]], means[gaussian], deviations[gaussian]
            for d in range(dimension):
                target[d] = (frame[d] - mean[d]) / deviation[d]
            target[dimension], target[dimension + 1] = 1, best[t, rank] - best[t, 0] - excess
            rows[places[gaussian]] = t
            places[gaussian] += 1
    return inputs, rows, starts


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


@numba.njit(cache=True, nogil=True, fastmath=True)
def log_sums(ratios: Array, edges: Array) -> Array:
    """log(ratios) summed over the rows from each edge to the next, for positive float32 `ratios` (rows, columns).

    Exponents are added and mantissas multiplied, so that there is one logarithm for a hundred rows.
    """
    width = ratios.shape[1]
    sums, bits = np.zeros((len(edges) - 1, width)), ratios.view(np.int32)
    exponents, products, mantissas = np.empty(width, np.int32), np.empty(width, np.float32), np.empty(width, np.int32)
    fractions = mantissas.view(np.float32)
    for part in range(len(sums)):
        for first in range(edges[part], edges[part + 1], 100):
            exponents[:], products[:] = 0, 1
            for row in bits[first : min(first + 100, edges[part + 1])]:
                for m in range(width):
                    exponents[m] += (row[m] >> 23) - 127
                    mantissas[m] = row[m] & 0x7FFFFF | 0x3F800000
                for m in range(width):
                    products[m] *= fractions[m]
            for m in range(width):
                sums[part, m] += np.log(products[m]) + exponents[m] * np.log(2)
    return sums
