"""Trains any back end on any embedder's vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arasid.errors import require
from arasid.models.plda import PldaSettings
from arasid.scoring.backends import AsNorm, Backend, Cosine, LdaPlda
from arasid.scoring.nap import Nap, NapWithVoiceprints, draw_cohort, speaker_means
from arasid.util.arrays import Array


@dataclass(frozen=True)
class BackendSettings(PldaSettings):
    backend: Literal["plda", "nap", "cosine", "own"] = "plda"
    """`own` keeps the system's."""
    nap_rank: int = 30
    cohort_size: int = 0
    """Above 0, scores are normalised against a cohort of that many speakers (AS-norm)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.nap_rank >= 1, "nap-rank must be 1 or more")
        require(self.cohort_size == 0 or self.cohort_size >= 2, "cohort-size must be 0, or 2 or more")


def train_backend(own: Backend, vectors: Array, speakers: Array, settings: BackendSettings) -> Backend:
    """`vectors` are shaped (vectors, dimensions), and `speakers` (vectors,)."""

    def batches() -> Iterator[tuple[Array, Array]]:
        yield vectors, speakers

    require(len(np.unique(speakers)) >= 2, "a back end needs two or more speakers who are not held out")
    backend = Cosine() if settings.backend == "cosine" else own
    if settings.backend == "plda":
        backend = LdaPlda.train(vectors, speakers, settings)
    elif settings.backend == "nap":
        backend = Nap.train(batches, settings.nap_rank)
    if settings.cohort_size:
        return AsNorm(backend, backend.project(draw_cohort(batches, settings.cohort_size)))
    return backend


def train_builtin_backend(
    vectors: Array, speakers: Array, corpora: Array, rank: int, voiceprint_rank: int
) -> NapWithVoiceprints:
    """Scores are centred nearest the corpora whose voices crowd together, since their guests would set the threshold.

    That makes other people a little more alike, which would join them in a conversation. So voiceprints instead lose
    the directions that tell corpora apart, in which people who are recorded alike resemble each other.
    """
    means, _ = speaker_means(vectors, corpora)
    centre = np.average(means, axis=0, weights=np.square(means).sum(axis=1))
    scoring = Nap.train(lambda: iter([(vectors, speakers)]), rank)
    apart = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: len(means) - 1]
    projected = vectors - vectors @ apart.T @ apart
    rest = Nap.train(lambda: iter([(projected, speakers)]), voiceprint_rank)
    shrinkage = np.append(np.ones(len(apart), np.float32), rest.shrinkage)
    clustering = Nap(means.mean(axis=0), np.vstack([apart, rest.directions]), shrinkage)
    return NapWithVoiceprints(centre, scoring.directions, scoring.shrinkage, clustering)
