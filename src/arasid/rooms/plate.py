"""Dattorro's plate reverberator (JAES 45(9), 1997) under the parameter names of MATLAB's `reverberator`.

Without its slow modulation the plate is linear and time-invariant, so it is computed once as an impulse response.
"""

from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.util.arrays import Array
from arasid.util.extras import needing_extra

with needing_extra("a bank of reverberators"):
    import numba

DESIGN_RATE = 29_761
INPUT_ALL_PASSES = (142, 107, 379, 277)
# Each tank half: first all-pass, first delay, second all-pass, second delay.
TANK = ((672, 4453, 1800, 3720), (908, 4217, 2656, 3163))
# The left output: sign, half, line within the half, samples from that line's input.
LEFT_TAPS = (
    (1, 1, 1, 266),
    (1, 1, 1, 2974),
    (-1, 1, 2, 1913),
    (1, 1, 3, 1996),
    (-1, 0, 1, 1990),
    (-1, 0, 2, 187),
    (-1, 0, 3, 1066),
)
OUTPUT_GAIN = 0.6
LONGEST_S = 10.0


@dataclass(frozen=True)
class Plate:
    decay_factor: float = 0.5
    """Higher is shorter. MathWorks gives only that direction; the tank's gain is taken as 1 - decay_factor."""
    diffusion: float = 0.5
    pre_delay: float = 0.0
    high_cut_frequency: float = 20_000.0
    high_frequency_damping: float = 0.0005

    def __post_init__(self) -> None:
        require(0 < self.decay_factor <= 1, "a decay factor must be above 0 and at most 1")
        require(0 <= self.diffusion < 1, "diffusion must be at least 0 and below 1")
        require(0 <= self.pre_delay <= 1, "pre-delay must be 0 to 1 s")
        require(self.high_cut_frequency > 0, "high-cut-frequency must be above 0")
        require(0 <= self.high_frequency_damping < 1, "high-frequency-damping must be at least 0 and below 1")

    def response(self, rate: int) -> Array:
        """The wet path's left output, until 60 dB of its energy is gone."""
        count = round(LONGEST_S * rate)
        pole = np.exp(-2 * np.pi * self.high_cut_frequency / rate)
        signal, delay = np.zeros(count), round(self.pre_delay * rate)
        signal[delay : delay + rate] = (1 - pole) * pole ** np.arange(rate)
        for length in _scaled(INPUT_ALL_PASSES, rate):
            signal = all_pass(signal, length, self.diffusion)
        lines = _tank(signal, _scaled(TANK, rate), self.diffusion, 1 - self.decay_factor, self.high_frequency_damping)
        wet = np.zeros(count)
        for sign, half, line, tap in LEFT_TAPS:
            lag = _scaled(tap, rate)
            wet[lag:] += OUTPUT_GAIN * sign * lines[half, line, : count - lag]
        remaining = np.cumsum(wet[::-1] ** 2)[::-1]
        return wet[: np.count_nonzero(remaining > 1e-6 * remaining[0])].astype(np.float32)


def _scaled(lengths: object, rate: int) -> Array:
    return np.rint(np.array(lengths) * rate / DESIGN_RATE).astype(np.int64)


@numba.njit(cache=True)
def all_pass(signal: Array, length: int, coefficient: float) -> Array:
    """Schroeder's all-pass over `signal` (samples,), with a delay of `length` samples."""
    state, output = np.zeros(len(signal) + length), np.empty(len(signal))
    for n in range(len(signal)):
        state[n + length] = signal[n] - coefficient * state[n]
        output[n] = coefficient * state[n + length] + state[n]
    return output


@numba.njit(cache=True)
def _tank(signal: Array, lengths: Array, diffusion: float, gain: float, damping: float) -> Array:
    """What enters each of the tank's eight lines at each sample, shaped (half, line, time)."""
    lead = lengths.max()
    lines, damped = np.zeros((2, 4, lead + len(signal))), np.zeros(2)
    for n in range(lead, lead + len(signal)):
        for half in range(2):
            fed = signal[n - lead] + gain * lines[1 - half, 3, n - lengths[1 - half, 3]]
            old = lines[half, 0, n - lengths[half, 0]]
            lines[half, 0, n] = fed + diffusion * old
            lines[half, 1, n] = old - diffusion * lines[half, 0, n]
            damped[half] = (1 - damping) * lines[half, 1, n - lengths[half, 1]] + damping * damped[half]
            old = lines[half, 2, n - lengths[half, 2]]
            lines[half, 2, n] = gain * damped[half] - diffusion * old
            lines[half, 3, n] = old + diffusion * lines[half, 2, n]
    return lines[:, :, lead:]
