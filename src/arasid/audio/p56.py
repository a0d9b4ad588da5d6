"""Active speech level, ITU-T P.56 method B."""

import numpy as np

from arasid.util.arrays import Array, decibels
from arasid.util.extras import needing_extra

with needing_extra("scaling to an active speech level"):
    import numba

TIME_CONSTANT_S = 0.03
HANGOVER_S = 0.2
MARGIN_DB = 15.9
THRESHOLDS = 2.0 ** np.arange(-15, 0)
SILENCE_DBOV = -100.0


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _active_counts(samples: Array, pole: float, hangover: int, thresholds: Array) -> Array:
    """For each threshold, the samples at which the envelope reaches it, or has within the hangover.

    The envelope is smooth, so the work is done only where it crosses one.
    """
    bounds = np.concatenate((np.array([-np.inf]), thresholds, np.array([np.inf])))
    counts, counted_to = np.zeros(len(thresholds), np.int64), np.zeros(len(thresholds), np.int64)
    first = envelope = 0.0
    reached, below, above = 0, bounds[0], bounds[1]
    for time in range(len(samples)):
        first = pole * first + (1 - pole) * abs(samples[time])
        envelope = pole * envelope + (1 - pole) * first
        if envelope < below or envelope >= above:
            while reached < len(thresholds) and envelope >= bounds[reached + 1]:
                counts[reached] -= max(time, counted_to[reached])
                reached += 1
            while envelope < bounds[reached]:
                reached -= 1
                counted_to[reached] = min(time + hangover, len(samples))
                counts[reached] += counted_to[reached]
            below, above = bounds[reached], bounds[reached + 1]
    counts[:reached] += len(samples)
    return counts


def active_level(samples: Array, rate: int) -> float:
    """The level while speech is active, in dBov (0 is a mean square of 1)."""
    counts = _active_counts(samples, np.exp(-1 / (TIME_CONSTANT_S * rate)), round(HANGOVER_S * rate), THRESHOLDS)
    if counts[0] == 0:
        return SILENCE_DBOV
    levels = decibels(np.square(samples).sum().item() / counts[counts > 0])
    excess = levels - 20 * np.log10(THRESHOLDS[counts > 0]) - MARGIN_DB
    crossed = np.flatnonzero(excess <= 0)
    if len(crossed) == 0 or crossed[0] == 0:
        return float(levels[0 if len(crossed) else -1])
    pair = [crossed[0], crossed[0] - 1]
    return float(np.interp(0, excess[pair], levels[pair]))
