"""Nuisance attribute projection: cosines, once the ways in which one speaker varies have been turned down."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from arasid.scoring.backends import Backend
from arasid.storage.names import stored
from arasid.util.arrays import Array, seeded, unit_length

Batches: TypeAlias = Callable[[], Iterator[tuple[Array, Array]]]
"""Gives vectors and their speakers, as often as it is called. Each speaker's vectors lie in one batch."""

POWER_ITERATIONS = 3


def speaker_means(vectors: Array, speakers: Array) -> tuple[Array, Array]:
    """The means (speakers, dimensions), and each vector's row in them."""
    names, index = np.unique(speakers, return_inverse=True)
    return np.stack([vectors[index == n].mean(axis=0) for n in range(len(names))]), index


def draw_cohort(batches: Batches, size: int) -> Array:
    """The mean vectors of at most `size` random speakers."""
    rng, lots, cohort = seeded("cohort"), np.zeros(0), np.zeros((0, next(batches())[0].shape[1]), np.float32)
    for vectors, speakers in batches():
        means, _ = speaker_means(vectors, speakers)
        lots, cohort = np.append(lots, rng.random(len(means))), np.vstack([cohort, means])
        drawn = np.argsort(lots)[:size]
        lots, cohort = lots[drawn], cohort[drawn]
    return cohort


@stored("nap", "mean directions shrinkage")
@dataclass(frozen=True)
class Nap(Backend):
    mean: Array
    directions: Array
    """Rows: one speaker's main directions of variation, by room, noise, microphone, words and day."""
    shrinkage: Array

    @staticmethod
    def train(batches: Batches, rank: int) -> "Nap":
        """Subspace iteration, so that memory holds one batch and the directions, never a covariance."""
        rng, dimension = seeded("nap"), next(batches())[0].shape[1]
        rank = min(rank, dimension - 1)
        product = rng.standard_normal((dimension, min(dimension, rank + 30)), np.float32)
        for _ in range(POWER_ITERATIONS):
            basis, product, total, count = np.linalg.qr(product)[0], np.zeros_like(product), np.zeros(dimension), 0
            for vectors, speakers in batches():
                means, index = speaker_means(vectors, speakers)
                total, count, within = total + means.sum(axis=0), count + len(means), vectors - means[index]
                product += within.T @ (within @ basis)
        directions, variances, _ = np.linalg.svd(product, full_matrices=False)
        # Whitens down to the first direction left out. Removing them outright loses the speaker's part in them.
        shrinkage = 1 - np.sqrt(variances[rank] / np.maximum(variances[:rank], 1e-20))
        return Nap((total / count).astype(np.float32), np.ascontiguousarray(directions[:, :rank].T), shrinkage)

    @property
    def input_size(self) -> int:
        return len(self.mean)

    def project(self, vectors: Array) -> Array:
        centred = vectors - self.mean
        return unit_length(centred - (centred @ self.directions.T * self.shrinkage) @ self.directions)


@stored("nap-with-voiceprints", "mean directions shrinkage grouping")
@dataclass(frozen=True)
class NapWithVoiceprints(Nap):
    """Scores as `Nap` does, and clusters voices by another projection."""

    clustering: Nap

    def voiceprints(self, vectors: Array) -> Array:
        return self.clustering.project(vectors)
