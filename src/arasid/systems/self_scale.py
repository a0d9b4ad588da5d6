"""A scale for a network that nobody has calibrated, found from each person's own enrolment."""

from collections.abc import Sequence

import numpy as np

from arasid.arrays import RATE, Array, pieces
from arasid.audio.files import resample
from arasid.embedders.base import Embedder
from arasid.rooms.home_bank import home_copies

OTHER_SPEEDS = (0.86, 1.16)
TEST = 4 * RATE
CAUTION = 0.5  # of the way from the impostor to the person
LEAST_UNIT = 0.05


def own_and_impostor(embedder: Embedder, recordings: Sequence[Array]) -> tuple[float, float]:
    """Mean cosines of the person's first half with the second: in rooms, and at speeds that make it another voice."""
    first, second = np.array_split(np.concatenate(embedder.pieces(recordings))[: 60 * RATE], 2)
    reference, tests = embedder.embed_pieces(pieces(first, 2 * TEST)), pieces(second, TEST)[:4]
    shifted = [[resample(test, round(speed * RATE), RATE)] for test in tests for speed in OTHER_SPEEDS]
    own, impostor = (
        float(np.mean([embedder.embed_pieces(copy) @ reference for copy in copies]))
        for copies in (home_copies(tests, TEST), shifted)
    )
    return own, impostor


def self_scale(embedder: Embedder, recordings: Sequence[Array]) -> Array:
    """The cosine that becomes a score of zero, which is the threshold, and the difference that becomes one."""
    own, impostor = own_and_impostor(embedder, recordings)
    unit = max(own - impostor, LEAST_UNIT)
    return np.array([impostor + CAUTION * unit, unit])
