"""Schroeder's reverberator: four parallel combs into two all-passes."""

import numpy as np

from arasid.errors import require
from arasid.rooms.plate import all_pass
from arasid.util.arrays import Array

COMB_DELAYS_S = (0.0297, 0.0371, 0.0411, 0.0437)
ALL_PASS_DELAYS_S = (0.005, 0.0017)
ALL_PASS_GAIN = 0.7


def schroeder_response(rt60: float, rate: int) -> Array:
    """The wet path, with unit energy."""
    require(0.05 <= rt60 <= 10, f"a Schroeder reverberator takes an RT60 of 0.05 to 10 s, not {rt60:g}")
    wet = np.zeros(round((rt60 + 0.1) * rate))
    for delay in COMB_DELAYS_S:
        echoes = np.arange(round(delay * rate), len(wet), round(delay * rate))
        wet[echoes] += 10 ** (-3 * echoes / (rt60 * rate))
    for delay in ALL_PASS_DELAYS_S:
        wet = all_pass(wet, round(delay * rate), ALL_PASS_GAIN)
    return (wet / np.linalg.norm(wet)).astype(np.float32)
