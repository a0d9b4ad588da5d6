"""Active speech level, ITU-T P.56 method B."""

import numpy as np

from arasid.arrays import Array, decibels
from arasid.extras import needing_extra

with needing_extra("scaling to an active speech level"):
    import numba

TIME_CONSTANT_S = 0.03
HANGOVER_S = 0.2
MARGIN_DB = 15.9
THRESHOLDS = 2.0 ** np.arange(-15, 0)
SILENCE_DBOV = -100.0


@numba.njit(cache=True, nogil=True)
def _active_counts(samples: Array, pole: float, hangover: int, thresholds: Array) -> Array:
    counts = np.zeros(len(thresholds), np.int32)
    held = np.zeros(len(thresholds), np.int32)
    first = envelope = 0.0
    for sample in samples:
        first = pole * first + (1 - pole) * abs(sample)
        envelope = pole * envelope + (1 - pole) * first
        for j in range(len(thresholds)):
            held[j] = hangover + 1 if envelope >= thresholds[j] else max(held[j] - 1, 0)
            counts[j] += held[j] > 0
    return counts


def active_level(samples: Array, rate: int) -> float:
    """The level while speech is active, in dBov (0 is a mean square of 1)."""
    counts = _active_counts(samples, np.exp(-1 / (TIME_CONSTANT_S * rate)), round(HANGOVER_S * rate), THRESHOLDS)
    if counts[0] == 0:
        return SILENCE_DBOV
    levels = decibels(np.square(samples, dtype=np.float64).sum() / counts[counts > 0])
    excess = levels - 20 * np.log10(THRESHOLDS[counts > 0]) - MARGIN_DB
    crossed = np.flatnonzero(excess <= 0)
    if len(crossed) == 0 or crossed[0] == 0:
        return float(levels[0 if len(crossed) else -1])
    pair = [crossed[0], crossed[0] - 1]
    return float(np.interp(0, excess[pair], levels[pair]))
