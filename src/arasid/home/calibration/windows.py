"""A calibration recording as embedded windows, in arrays that the cache can keep."""

import numpy as np

from arasid.embedders.takes import Arrays
from arasid.frontend.quality import without_long_pauses
from arasid.systems.base import Embedding
from arasid.systems.model import Model, Segment
from arasid.util.arrays import RATE, Array, pieces
from arasid.util.threads import in_order

WINDOW = 5 * RATE


def embed_windows(model: Model, samples: Array) -> Arrays:
    """Every window of `samples` (samples,) that holds one voice at a time."""

    def embed(window: Array) -> Segment | None:
        segment = model.embed(window)
        return None if segment and model.overlap and model.overlap.excess(without_long_pauses(window)) > 0 else segment

    segments = list(filter(None, in_order(embed, pieces(samples, WINDOW))))
    return {
        "conditions": np.array([segment.embedding.condition for segment in segments], str),
        "seconds": np.array([segment.speech_seconds for segment in segments]),
        "acoustics": np.array([segment.acoustics for segment in segments]),
    } | {f"values {number}": segment.embedding.values for number, segment in enumerate(segments)}


def windows_from(arrays: Arrays) -> list[Segment]:
    """From what `embed_windows` gave."""
    rows = enumerate(zip(arrays["conditions"].tolist(), arrays["seconds"].tolist(), arrays["acoustics"], strict=True))
    return [Segment(Embedding(arrays[f"values {number}"], condition), *rest) for number, (condition, *rest) in rows]
