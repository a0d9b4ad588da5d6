"""What can be done with any impulse response: apply it, measure it, and name it."""

import numpy as np

from arasid.audio.filters import convolve
from arasid.errors import require
from arasid.util.arrays import Array, decibels


def reverberate(samples: Array, response: Array) -> Array:
    """`samples` heard through a room, with their length, timing and peak kept."""
    wet = convolve(samples, response, int(np.abs(response).argmax()))
    peak = np.abs(wet).max(initial=0)
    return wet * (np.abs(samples).max() / peak) if peak else wet


def measure_rt60(response: Array, rate: int) -> float:
    """T30: a line through Schroeder's backward integral from -5 to -35 dB, extended to 60 dB."""
    require(response.any(), "the impulse response is silent")
    remaining = np.cumsum(np.square(response[::-1], dtype=np.float64))[::-1]
    curve = decibels(remaining / remaining[0])
    span = np.flatnonzero((curve <= -5) & (curve >= -35))
    if len(span) < 2 or curve[span[0]] == curve[span[-1]]:
        return 0.0
    return float(-60 / np.polyfit(span / rate, curve[span], 1)[0])


def rt_name(rt60: float) -> str:
    """The condition's name for a reverberation time in seconds."""
    return f"rt{rt60:.2f}" if rt60 else "clean"
