"""Twelve noisy, home-like rooms, in which people are enrolled in place of the paper's plate."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from arasid.audio.filters import convolve
from arasid.rooms.noise import add_noise, excerpt, machine_noise
from arasid.rooms.statistical import statistical_response
from arasid.util.arrays import RATE, Array, pick, pieces, seeded

BANK_RT60S, BANK_DRRS_DB = (0.3, 0.5, 0.75, 1.0), (2, -4, -10)
BANK_SNRS_DB = (25, 10, 17, 7, 30, 13)
ROOMS, VERSIONS = len(BANK_RT60S) * len(BANK_DRRS_DB), 3


@cache
def _home_bank() -> tuple[list[list[Array]], list[Array]]:
    """A few versions of each kind of room, and noises. Pieces take them in turn, which averages out their colouring."""
    rng = seeded("home bank")
    rooms = [
        [statistical_response(rng, rt60, drr) for _ in range(VERSIONS)]
        for drr, rt60 in product(BANK_DRRS_DB, BANK_RT60S)
    ]
    return rooms, [machine_noise(rng, 6 * RATE) for _ in range(17)]


def home_copies(speech: Sequence[Array], most: int) -> Iterator[list[Array]]:
    """The pieces of speech in each of twelve noisy rooms. Of more than `most` samples, each room hears a part."""
    (rooms, noises), rng = _home_bank(), seeded("home copies")
    shares = [speech] if sum(map(len, speech)) <= most else [[part] for part in pieces(np.concatenate(speech), most)]
    for number, versions in enumerate(rooms):
        wet = (convolve(part, versions[n % VERSIONS]) for n, part in enumerate(shares[number % len(shares)]))
        snr_db = BANK_SNRS_DB[number % len(BANK_SNRS_DB)]
        yield [add_noise(x, excerpt(pick(rng, noises), rng, len(x)), snr_db) for x in wet]
