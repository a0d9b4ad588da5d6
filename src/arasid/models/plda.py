"""LDA, length normalisation and Gaussian PLDA (Garcia-Romero and Espy-Wilson, 2011)."""

import logging
from dataclasses import dataclass

import numpy as np

from arasid.arrays import Array, unit_length
from arasid.errors import require

log = logging.getLogger(__name__)

RIDGE = 1e-4


@dataclass(frozen=True)
class PldaSettings:
    lda_dim: int = 200
    num_iters: int = 10

    def __post_init__(self) -> None:
        require(self.lda_dim >= 1 and self.num_iters >= 1, "lda-dim and num-iters must be 1 or more")


def speaker_sums(vectors: Array, speakers: Array) -> tuple[Array, Array]:
    """Each speaker's number of vectors, and their sum."""
    _, index, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(sums, index, vectors)
    return counts, sums


def _ridged(covariance: Array, share: float = RIDGE) -> Array:
    return covariance + (share * np.trace(covariance) / len(covariance) + 1e-12) * np.eye(len(covariance))


def diagonalise(between: Array, within: Array) -> tuple[Array, Array]:
    """Directions that make `within` the identity and `between` diagonal, and that diagonal, largest first."""
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    values, vectors = np.linalg.eigh(whiten.T @ between @ whiten)
    return (whiten @ vectors)[:, ::-1], np.maximum(values[::-1], 0)


def train_lda(centred: Array, speakers: Array, dimension: int, ridge: float = RIDGE) -> Array:
    """Columns that best part the speakers, scaled so that one speaker's vectors have unit variance."""
    counts, sums = speaker_sums(centred, speakers)
    require(len(counts) >= 2, "LDA and PLDA need two or more speakers")
    require(counts.max() >= 2, "PLDA needs speakers with two or more utterances; here each has one")
    supported = min(len(counts) - 1, centred.shape[1])
    if dimension > supported:
        log.warning("LDA capped from %d to %d dimensions: all that %d speakers and vectors of %d support",
                    dimension, supported, len(counts), centred.shape[1])  # fmt: skip
    if len(centred) - len(counts) < 2 * centred.shape[1]:
        log.warning("%d vectors are few for %d dimensions: LDA is regularised", *centred.shape)
        ridge = max(ridge, 0.5)
    between = (sums.T / counts) @ sums / len(centred)
    within = centred.T @ centred / len(centred) - between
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


@dataclass(frozen=True)
class Plda:
    """In the space that `transform` leads to, a speaker's own variance is 1 and that between speakers is `between`."""

    mean: Array
    transform: Array
    between: Array

    @staticmethod
    def from_covariances(mean: Array, between: Array, within: Array) -> "Plda":
        return Plda(mean, *diagonalise(between, within))

    @staticmethod
    def train(vectors: Array, speakers: Array, passes: int) -> "Plda":
        mean = vectors.mean(axis=0)
        centred = vectors - mean
        counts, sums = speaker_sums(centred, speakers)
        scatter = centred.T @ centred
        residual = _ridged(scatter / (2 * len(vectors)))
        loadings = np.linalg.cholesky(residual)
        for _ in range(passes):
            loadings, residual, _ = plda_pass(loadings, residual, scatter, counts, sums)
        return Plda.from_covariances(mean, loadings @ loadings.T, _ridged(residual))

    def score(self, enrolled: Array, tests: Array) -> Array:
        """ARASID's equation 6 for every pair, shaped (enrolled, tests)."""
        left, right = (enrolled - self.mean) @ self.transform, (tests - self.mean) @ self.transform
        total, determinant = self.between + 1, 2 * self.between + 1
        own = 0.5 * (1 / total - total / determinant)
        constant = (np.log(total) - 0.5 * np.log(determinant)).sum()
        return (left * (self.between / determinant)) @ right.T + (left**2 @ own + constant)[:, None] + right**2 @ own


@dataclass(frozen=True)
class Backend:
    """Centre, LDA, length normalisation, PLDA."""

    mean: Array
    lda: Array
    plda: Plda

    @staticmethod
    def train(vectors: Array, speakers: Array, settings: PldaSettings) -> "Backend":
        mean = vectors.mean(axis=0, dtype=np.float64)
        lda = train_lda(vectors - mean, speakers, settings.lda_dim)
        return Backend(mean, lda, Plda.train(unit_length((vectors - mean) @ lda), speakers, settings.num_iters))

    def project(self, vectors: Array) -> Array:
        return unit_length((vectors - self.mean) @ self.lda)
