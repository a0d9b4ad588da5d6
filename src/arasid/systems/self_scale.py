"""A scale for a network that nobody has calibrated, found from each person's own enrolment."""

from collections.abc import Sequence

import numpy as np

from arasid.audio.files import resample
from arasid.embedders.base import Embedder
from arasid.util.arrays import RATE, Array, pieces

OTHER_SPEEDS = (0.86, 1.16)
TEST = 4 * RATE
SCALE_SECONDS = 60
CAUTION = 0.6  # of the way from the impostor to a perfect match; see docs/thresholds.md


def self_scale(embedder: Embedder, recordings: Sequence[Array]) -> Array:
    """The cosine that becomes a score of zero, which is the threshold, and the difference that becomes one.

    The person's own speech at another speed stands for an impostor, who shares their room, microphone and accent.
    """
    first, second = np.array_split(np.concatenate(embedder.pieces(recordings))[: SCALE_SECONDS * RATE], 2)
    reference, tests = embedder.embed_pieces(pieces(first, 2 * TEST)), pieces(second, TEST)[:4]
    shifted = (resample(test, round(speed * RATE), RATE) for test in tests for speed in OTHER_SPEEDS)
    impostor = float(np.mean([embedder.embed_pieces([copy]) @ reference for copy in shifted]))
    unit = max(1 - impostor, 1e-3)
    return np.array([impostor + CAUTION * unit, unit])
