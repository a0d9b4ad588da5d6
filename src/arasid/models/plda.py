"""LDA, length normalisation and Gaussian PLDA (Garcia-Romero and Espy-Wilson, 2011)."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.storage.names import stored
from arasid.util.arrays import Array, pieces

log = logging.getLogger(__name__)

RIDGE = 1e-4
BLOCK = 10_000  # vectors at a time, so that a large corpus is never copied whole


@dataclass(frozen=True)
class PldaSettings:
    lda_dim: int = 200
    num_iters: int = 10

    def __post_init__(self) -> None:
        require(self.lda_dim >= 1 and self.num_iters >= 1, "lda-dim and num-iters must be 1 or more")


def moments(vectors: Array, speakers: Array) -> tuple[Array, Array, Array, Array]:
    """The mean and, about it, the scatter matrix and each speaker's number of vectors and their sum."""
    _, index, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    mean = vectors.mean(axis=0, dtype=np.float64)
    scatter, sums = np.zeros((len(mean), len(mean))), np.zeros((len(counts), len(mean)))
    for block, owners in zip(pieces(vectors, BLOCK), pieces(index, BLOCK), strict=True):
        centred = block - mean
        scatter += centred.T @ centred
        np.add.at(sums, owners, centred)
    return mean, scatter, counts, sums


def _ridged(covariance: Array, share: float = RIDGE) -> Array:
    return covariance + (share * np.trace(covariance) / len(covariance) + 1e-12) * np.eye(len(covariance))


def diagonalise(between: Array, within: Array) -> tuple[Array, Array]:
    """Directions that make `within` the identity and `between` diagonal, and that diagonal, largest first."""
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    values, vectors = np.linalg.eigh(whiten.T @ between @ whiten)
    return (whiten @ vectors)[:, ::-1], np.maximum(values[::-1], 0)


def train_lda(scatter: Array, counts: Array, sums: Array, dimension: int) -> Array:
    """Columns that best part the speakers, scaled so that one speaker's vectors have unit variance."""
    total, size, ridge = counts.sum(), len(scatter), RIDGE
    require(len(counts) >= 2, "LDA and PLDA need two or more speakers")
    require(counts.max() >= 2, "PLDA needs speakers with two or more utterances; here each has one")
    supported = min(len(counts) - 1, size)
    if dimension > supported:
        log.warning("LDA capped from %d to %d dimensions: all that %d speakers and vectors of %d support",
                    dimension, supported, len(counts), size)  # fmt: skip
    if total - len(counts) < 2 * size:
        log.warning("%d vectors are few for %d dimensions: LDA is regularised", total, size)
        ridge = 0.5
    between = (sums.T / counts) @ sums / total
    within = scatter / total - between
    return diagonalise(between, _ridged(within, ridge))[0][:, : min(dimension, supported)]


def plda_pass(
    loadings: Array, residual: Array, scatter: Array, counts: Array, sums: Array
) -> tuple[Array, Array, float]:
    """One EM pass of x = loadings y + e. Also returns the log-likelihood before it, less a constant."""
    weighted = np.linalg.solve(residual, loadings)
    values, rotation = np.linalg.eigh(loadings.T @ weighted)
    variances = 1 / (1 + counts[:, None] * values)
    linear = sums @ weighted @ rotation
    factors = variances * linear
    objective = 0.5 * (
        (factors * linear).sum()
        + np.log(variances).sum()
        - counts.sum() * np.linalg.slogdet(residual)[1]
        - np.trace(np.linalg.solve(residual, scatter))
    )
    cross = sums.T @ factors
    loadings = np.linalg.solve((factors.T * counts) @ factors + np.diag(counts @ variances), cross.T).T
    residual = (scatter - loadings @ cross.T) / counts.sum()
    return loadings, _ridged((residual + residual.T) / 2, 1e-6), float(objective)


@stored("two-covariance", "mean transform between")
@dataclass(frozen=True)
class Plda:
    """In the space that `transform` leads to, a speaker's own variance is 1 and that between speakers is `between`."""

    mean: Array
    transform: Array
    between: Array

    @staticmethod
    def from_covariances(mean: Array, between: Array, within: Array) -> "Plda":
        """From a mean (dimensions,) and two square covariances."""
        return Plda(mean, *diagonalise(between, within))

    @staticmethod
    def train(vectors: Array, speakers: Array, passes: int) -> "Plda":
        """By EM, from `vectors` (vectors, dimensions) and their `speakers` (vectors,)."""
        mean, scatter, counts, sums = moments(vectors, speakers)
        residual = _ridged(scatter / (2 * len(vectors)))
        loadings = np.linalg.cholesky(residual)
        for _ in range(passes):
            loadings, residual, _ = plda_pass(loadings, residual, scatter, counts, sums)
        return Plda.from_covariances(mean, loadings @ loadings.T, _ridged(residual))

    def _squares(self, rotated: Array) -> Array:
        return rotated**2 @ (0.5 * (1 / (self.between + 1) - (self.between + 1) / (2 * self.between + 1)))

    def enrolled_side(self, vectors: Array) -> Array:
        """Rows whose dot products with those of `test_side` are ARASID's equation 6."""
        rotated, determinant = (vectors - self.mean) @ self.transform, 2 * self.between + 1
        constant = (np.log(self.between + 1) - 0.5 * np.log(determinant)).sum()
        own = self._squares(rotated) + constant
        return np.column_stack([rotated * (self.between / determinant), own, np.ones(len(rotated))])

    def test_side(self, vectors: Array) -> Array:
        """Shaped (vectors, dimensions + 2), as `enrolled_side` is."""
        rotated = (vectors - self.mean) @ self.transform
        return np.column_stack([rotated, np.ones(len(rotated)), self._squares(rotated)])

    def scorer(self, enrolled: Array) -> Callable[[Array], Array]:
        """Gives the score of every pair, shaped (enrolled, tests)."""
        left = self.enrolled_side(enrolled)
        return lambda tests: left @ self.test_side(tests).T
