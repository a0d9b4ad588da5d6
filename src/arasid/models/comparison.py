"""Compares speaker vectors by angle, once the ways in which one speaker varies have been turned down."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from arasid.arrays import Array, seeded, unit_length

Batches: TypeAlias = Callable[[], Iterator[tuple[Array, Array]]]
"""Gives vectors and their speakers, as often as it is called. Each speaker's vectors lie in one batch."""

NEAREST_SHARE = 0.33
POWER_ITERATIONS = 3


def _speaker_means(vectors: Array, speakers: Array) -> tuple[Array, Array]:
    names, index = np.unique(speakers, return_inverse=True)
    return np.stack([vectors[index == n].mean(axis=0) for n in range(len(names))]), index


@dataclass(frozen=True)
class Comparer:
    mean: Array
    directions: Array
    """Rows: one speaker's main directions of variation, by room, noise, microphone, words and day."""
    shrinkage: Array
    cohort: Array
    """Rows: other people, already projected."""

    @staticmethod
    def train(batches: Batches, rank: int, cohort_size: int) -> "Comparer":
        """Subspace iteration, so that memory holds one batch and the directions, never a covariance."""
        rng, dimension = seeded("comparer"), next(batches())[0].shape[1]
        rank = min(rank, dimension - 1)
        basis = np.linalg.qr(rng.standard_normal((dimension, min(dimension, rank + 30)), np.float32))[0]
        for iteration in range(POWER_ITERATIONS):
            product, total, count, cohort = (
                np.zeros_like(basis),
                np.zeros(dimension),
                0,
                np.zeros((0, dimension), np.float32),
            )
            lots = np.zeros(0)
            for vectors, speakers in batches():
                means, index = _speaker_means(vectors, speakers)
                total, count = total + means.sum(axis=0), count + len(means)
                lots, cohort = np.append(lots, rng.random(len(means))), np.vstack([cohort, means])
                drawn = np.argsort(lots)[:cohort_size]
                lots, cohort = lots[drawn], cohort[drawn]
                within = vectors - means[index]
                product += within.T @ (within @ basis)
            if iteration < POWER_ITERATIONS - 1:
                basis = np.linalg.qr(product)[0]
        directions, variances, _ = np.linalg.svd(product, full_matrices=False)
        # Whitens down to the first direction left out. Removing them outright loses the speaker's part in them.
        shrinkage = 1 - np.sqrt(variances[rank] / np.maximum(variances[:rank], 1e-20))
        bare = Comparer(
            (total / count).astype(np.float32), np.ascontiguousarray(directions[:, :rank].T), shrinkage, cohort
        )
        return Comparer(bare.mean, bare.directions, shrinkage, bare.project(cohort))

    def project(self, vectors: Array) -> Array:
        centred = vectors - self.mean
        return unit_length(centred - (centred @ self.directions.T * self.shrinkage) @ self.directions)

    def cohort_statistics(self, projected: Array) -> Array:
        """Mean and deviation of each vector's scores against the cohort members most like it."""
        nearest = np.sort(projected @ self.cohort.T, axis=-1)[..., -max(2, round(NEAREST_SHARE * len(self.cohort))) :]
        return np.stack([nearest.mean(axis=-1), nearest.std(axis=-1) + 1e-6], axis=-1)

    def score(self, enrolled: Array, enrolled_statistics: Array, test: Array) -> Array:
        """Adaptive symmetric normalisation of projected `enrolled` vectors' cosines with one raw `test` vector."""
        projected = self.project(test)
        cosines, (mean, deviation) = enrolled @ projected, self.cohort_statistics(projected)
        return 0.5 * (
            (cosines - enrolled_statistics[..., 0]) / enrolled_statistics[..., 1] + (cosines - mean) / deviation
        )
