"""Back ends: how two speaker vectors become a score. Each score is one dot product, once both sides are prepared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arasid.models.plda import BLOCK, Plda, PldaSettings, moments, train_lda
from arasid.storage.names import stored
from arasid.util.arrays import Array, pieces, unit_length

NEAREST_SHARE = 0.33
MOST_DIMENSIONS, PRINCIPAL_COMPONENTS = 2000, 400


class Backend:
    """Every method takes rows, shaped (vectors, dimensions). The two sides take what `project` gives."""

    @property
    def part_names(self) -> tuple[str, ...]:
        """One for each of the partial scores that `scorer` gives."""
        return ("",)

    @property
    def input_size(self) -> int | None:
        """None where vectors of any size will do."""
        return None

    def project(self, vectors: Array) -> Array:
        """Unit rows, in the space where they are compared."""
        return unit_length(vectors)

    def enrolled_side(self, projected: Array) -> Array:
        """Rows whose dot products with `test_side`'s are the scores."""
        return projected

    def test_side(self, projected: Array) -> Array:
        return projected

    def scorer(self, enrolled: Array) -> Callable[[Array], Array]:
        """From `enrolled_side`'s rows: gives the scores (parts, enrolled, tests) of raw test vectors."""
        return lambda tests: (enrolled @ self.test_side(self.project(tests)).T)[None]

    def voiceprints(self, vectors: Array) -> Array:
        """Short unit vectors, whose cosines say how alike two voices are."""
        return self.project(vectors)


@stored("cosine")
@dataclass(frozen=True)
class Cosine(Backend):
    pass


@stored("plda", "mean lda plda")
@dataclass(frozen=True)
class LdaPlda(Backend):
    """Centre, LDA, length normalisation, PLDA."""

    mean: Array
    lda: Array
    plda: Plda

    @staticmethod
    def train(vectors: Array, speakers: Array, settings: PldaSettings) -> "LdaPlda":
        """`vectors` are shaped (vectors, dimensions), and `speakers` (vectors,)."""
        if vectors.shape[1] > MOST_DIMENSIONS:  # a supervector's covariance would take gigabytes
            from sklearn.decomposition import PCA

            pca = PCA(min(PRINCIPAL_COMPONENTS, len(vectors) - 1), svd_solver="randomized", random_state=0).fit(vectors)
            small = LdaPlda.train(pca.transform(vectors), speakers, settings)
            return LdaPlda(pca.inverse_transform(small.mean[None])[0], pca.components_.T @ small.lda, small.plda)
        mean, scatter, counts, sums = moments(vectors, speakers)
        lda = train_lda(scatter, counts, sums, settings.lda_dim)
        projected = np.vstack([unit_length((block - mean) @ lda) for block in pieces(vectors, BLOCK)])
        return LdaPlda(mean, lda, Plda.train(projected, speakers, settings.num_iters))

    @property
    def input_size(self) -> int:
        return len(self.mean)

    def project(self, vectors: Array) -> Array:
        return unit_length((vectors - self.mean) @ self.lda)

    def enrolled_side(self, projected: Array) -> Array:
        return self.plda.enrolled_side(projected)

    def test_side(self, projected: Array) -> Array:
        return self.plda.test_side(projected)


@stored("as-norm", "backend cohort")
@dataclass(frozen=True)
class AsNorm(Backend):
    """Adaptive symmetric normalisation of another back end's scores, against the nearest third of a cohort."""

    backend: Backend
    cohort: Array
    """Other people's vectors, already projected."""

    @cached_property
    def _cohort_side(self) -> Array:
        return self.backend.test_side(self.cohort)

    def _statistics(self, projected: Array) -> tuple[Array, Array]:
        scores = np.sort(self.backend.enrolled_side(projected) @ self._cohort_side.T, axis=1)
        nearest = scores[:, -max(2, round(NEAREST_SHARE * len(self.cohort))) :]
        return nearest.mean(axis=1, keepdims=True), nearest.std(axis=1, keepdims=True) + 1e-6

    @property
    def input_size(self) -> int | None:
        return self.backend.input_size

    def project(self, vectors: Array) -> Array:
        return self.backend.project(vectors)

    def enrolled_side(self, projected: Array) -> Array:
        side, (mean, deviation) = self.backend.enrolled_side(projected), self._statistics(projected)
        return 0.5 * np.hstack([side / deviation, side, -mean / deviation, np.ones_like(mean)])

    def test_side(self, projected: Array) -> Array:
        side, (mean, deviation) = self.backend.test_side(projected), self._statistics(projected)
        return np.hstack([side, side / deviation, np.ones_like(mean), -mean / deviation])
