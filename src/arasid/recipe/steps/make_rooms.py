"""Simulates test or training rooms, or takes in a folder of measured ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.room_sets import read_recordings, write_rooms
from arasid.recipe.engine.step import making
from arasid.rooms.response import rt_name
from arasid.rooms.shoebox import place, random_room, shoebox_response
from arasid.rooms.statistical import through_microphone
from arasid.util.arrays import Array, seeded

MICROPHONE_RINGING = 256  # samples, either side of a click


@dataclass(frozen=True)
class RoomSettings:
    label: str = "distance"
    """What names a condition: `distance` or `rt60`. The other is drawn between its least and greatest value."""
    distance: tuple[float, ...] = (0.5, 1.5, 3, 6)
    rt60: tuple[float, ...] = (0.4, 0.8)
    size: tuple[float, ...] = ()
    """Length, width and height in metres. Without it, every response has a room of its own."""
    num_responses: int = 8
    seed: str = "test"
    colouring: float = 0
    """Above 0, each response has a random microphone of its own, whose broad shape has this spread in decibels."""

    def __post_init__(self) -> None:
        require(self.label in ("distance", "rt60"), "label must be distance or rt60")
        require(min(self.distance) > 0, "each distance must be above 0")
        require(len(self.size) in (0, 3), "size takes a length, a width and a height")
        require(1 <= self.num_responses <= 1000, "num-responses must be 1 to 1000")
        require(0 <= self.colouring <= 20, "colouring must be 0 to 20 dB")


def simulate(settings: RoomSettings) -> list[tuple[str, float | None, Array]]:
    """Each room's condition, the RT60 asked for in seconds, and its response (samples,)."""
    by_distance = settings.label == "distance"
    rooms: list[tuple[str, float | None, Array]] = []
    for value in settings.distance if by_distance else settings.rt60:
        for number in range(settings.num_responses):
            # By distance, response n is in the same room at every distance; the bank's rooms have other seeds.
            rng = seeded("rooms", settings.seed, number, "" if by_distance else value)
            other = settings.rt60 if by_distance else settings.distance
            drawn = rng.uniform(min(other), max(other))
            distance, rt60 = (value, drawn) if by_distance else (drawn, value)
            if settings.size:
                spots = place(settings.size, distance, rng)
                response = shoebox_response(settings.size, rt60, *spots, int(rng.integers(2**31)))
            else:
                response = random_room(rng, rt60, distance)
            if settings.colouring:
                response = through_microphone(np.pad(response, MICROPHONE_RINGING), rng, settings.colouring)
                response /= np.abs(response).max()
            rooms.append((f"{distance:g}m" if by_distance else rt_name(rt60), rt60, response))
    return rooms


def run(rooms: Path, *, config: Path, opts: str = "", measured: Path | None = None) -> None:
    settings = None if measured else read_conf(config, RoomSettings, opts)
    with making("make_rooms", rooms, [measured or config], settings) as step:
        made = simulate(settings) if settings else [("far", None, response) for response in read_recordings(measured)]
        write_rooms(step.output, made)
