"""Simulated rectangular rooms (pyroomacoustics), corrected until their measured RT60 is the one asked for."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from arasid.errors import ArasidError, require
from arasid.rooms.response import measure_rt60
from arasid.util.arrays import RATE, Array
from arasid.util.extras import needing_extra

DRAWS = 5
SABINE = 0.161
LONGEST_RT60 = 5.0
MOST_ABSORPTION = 0.9
WALL_GAP_M = 0.4
AIM, TOLERANCE = 0.03, 0.1


def place(size: Sequence[float], distance: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """A mouth and a microphone `distance` metres apart, at the heights of people and tables."""
    for _ in range(20_000):
        mouth = rng.uniform([WALL_GAP_M, WALL_GAP_M, 1.1], [size[0] - WALL_GAP_M, size[1] - WALL_GAP_M, 1.7])
        angle, rise = rng.uniform(0, 2 * np.pi), rng.uniform(-1, 1) * min(0.3, distance / 2)
        across = np.sqrt(distance**2 - rise**2)
        microphone = mouth + np.array([across * np.cos(angle), across * np.sin(angle), rise])
        if (microphone >= WALL_GAP_M).all() and (microphone <= np.array(size) - WALL_GAP_M).all():
            return mouth, microphone
    raise ArasidError(f"a distance of {distance:g} m does not fit a {_name(size)} room")


def _name(size: Sequence[float]) -> str:
    return " x ".join(f"{side:g}" for side in size) + " m"


def _simulate(size: Sequence[float], absorption: float, mouth: Array, microphone: Array, seed: int) -> Array:
    with needing_extra("a shoebox room"):
        import pyroomacoustics as pra

    pra.constants.set("num_threads", 1)  # its sums depend on the thread count
    pra.random.seed(seed)
    # Image sources alone need gigabytes for long tails; a few of them and then rays take a tenth of a second.
    room = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption, 0.3), max_order=3, ray_tracing=True)
    room.add_source(mouth)
    room.add_microphone(microphone)
    room.compute_rir()
    response = room.rir[0][0]
    return (response / np.abs(response).max()).astype(np.float32)


def shoebox_response(size: Sequence[float], rt60: float, mouth: Array, microphone: Array, seed: int) -> Array:
    """A response whose T30 is within 10% of `rt60`. Zero means dry."""
    require(len(size) == 3 and min(size) >= 2.1 and max(size) <= 50, "a room needs three sides of 2.1 to 50 m")
    if rt60 == 0:
        return np.ones(1, np.float32)
    length, width, height = size
    sabine = SABINE * length * width * height / (2 * (length * width + length * height + width * height))
    shortest = sabine / MOST_ABSORPTION
    feasible = f"a {_name(size)} room takes an RT60 of {shortest:.2f} to {LONGEST_RT60:g} s, or 0 for dry"
    require(shortest <= rt60 <= LONGEST_RT60, f"{feasible}; not {rt60:g}")
    loss = sabine / rt60  # Eyring: the decay rate is proportional to -ln(1 - absorption)
    attempts = []
    for _ in range(8):
        response = _simulate(size, 1 - np.exp(-loss), mouth, microphone, seed)
        ratio = measure_rt60(response, RATE) / rt60
        attempts.append((abs(ratio - 1), response))
        if abs(ratio - 1) <= AIM:
            break
        loss *= np.clip(ratio, 0.5, 2)
    miss, response = min(attempts, key=lambda attempt: attempt[0])
    require(miss <= TOLERANCE, f"could not reach an RT60 of {rt60:g} s with this placement; {feasible}")
    return response


def _any_room(rng: np.random.Generator, rt60: float, distance: float) -> Array:
    size = [max(rng.uniform(3.5, 7.5), distance + 1.2), rng.uniform(3, 5.5), rng.uniform(2.4, 3.2)]
    return shoebox_response(size, rt60, *place(size, distance, rng), int(rng.integers(2**31)))


def random_room(rng: np.random.Generator, rt60: float, distance: float) -> Array:
    """A response in a room of domestic size that has space for `distance`."""
    for _ in range(DRAWS - 1):
        with suppress(ArasidError):  # a rare placement cannot reach its RT60
            return _any_room(rng, rt60, distance)
    return _any_room(rng, rt60, distance)
