"""Total variability (Dehak et al., 2011): i-vector extraction and EM training.

Statistics arrive centred and whitened (`Gmm.centred`). Symmetric matrices are kept in LAPACK's rectangular full
packed form, which halves the big products and is factorised without unpacking.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType

import numpy as np

from arasid.errors import require
from arasid.storage.names import stored
from arasid.util.arrays import Array, seeded
from arasid.util.extras import needing_extra

log = logging.getLogger(__name__)

BATCH = 128
SEGMENTS_A_FACTOR = 4


@dataclass(frozen=True)
class ExtractorSettings:
    ivector_dim: int = 400
    num_iters: int = 5

    def __post_init__(self) -> None:
        require(1 <= self.ivector_dim <= 1000, "ivector-dim must be 1 to 1000")
        require(self.num_iters >= 1, "num-iters must be 1 or more")


@cache
def _linalg() -> ModuleType:
    """On first use, since opening any model imports this module."""
    with needing_extra("an i-vector system"):
        import scipy.linalg

    return scipy.linalg


def _pack(matrix: Array) -> Array:
    return _linalg().lapack.strttf(matrix)[0]


def _unpack(packed: Array, rank: int) -> Array:
    upper = np.triu(_linalg().lapack.stfttr(rank, packed)[0])
    return upper + np.triu(upper, 1).T


def _add_product(total: Array, left: Array, right: Array) -> None:
    """total += left.T @ right, with no temporary the size of `total`."""
    _linalg().blas.sgemm(1.0, right.T, left.T, beta=1.0, c=total.T, trans_b=True, overwrite_c=True)


@dataclass
class ExtractorSums:
    """What the M-step needs. `objective` is the log-likelihood less terms that the extractor cannot change."""

    moments: Array
    cross: Array
    prior: Array
    utterances: int
    objective: float

    def __iadd__(self, other: "ExtractorSums") -> "ExtractorSums":
        self.moments += other.moments
        self.cross += other.cross
        self.prior += other.prior
        self.utterances += other.utterances
        self.objective += other.objective
        return self


@stored("extractor", "loadings")
@dataclass(frozen=True)
class Extractor:
    loadings: Array
    """Shaped (Gaussians, dimensions, rank)."""

    @staticmethod
    def random(ubm_shape: tuple[int, ...], settings: ExtractorSettings, segments: int) -> "Extractor":
        """A starting point, no larger than `segments` training segments can support."""
        gaussians, dimension = ubm_shape
        rank = max(1, min(settings.ivector_dim, segments // SEGMENTS_A_FACTOR, gaussians * dimension))
        if rank < settings.ivector_dim:
            log.warning("i-vectors capped from %d to %d dimensions: all that %d segments support",
                        settings.ivector_dim, rank, segments)  # fmt: skip
        return Extractor(0.02 * seeded("extractor").standard_normal((gaussians, dimension, rank), np.float32))

    @property
    def rank(self) -> int:
        return self.loadings.shape[2]

    @cached_property
    def _identity(self) -> Array:
        return _pack(np.eye(self.rank, dtype=np.float32))

    @cached_property
    def _squares(self) -> Array:
        squares = np.zeros((len(self.loadings), len(self._identity)), np.float32)
        for block, square in zip(self.loadings, squares, strict=True):
            _linalg().lapack.ssfrk(self.rank, len(block), 1.0, block.T, 0.0, square, overwrite_c=True)
        return squares

    def _posteriors(self, counts: Array, centred: Array) -> tuple[Array, Array, Array]:
        """Posterior means, Cholesky factors of the posterior precisions, and the linear terms."""
        factors = counts.astype(np.float32) @ self._squares
        factors += self._identity
        linear = centred.reshape(len(counts), -1) @ self.loadings.reshape(-1, self.rank)
        means = np.empty_like(linear)
        for row, factor in enumerate(factors):
            _linalg().lapack.spftrf(self.rank, factor, overwrite_a=True)
            means[row] = _linalg().lapack.spftrs(self.rank, factor, linear[row, :, None])[0][:, 0]
        return means, factors, linear

    def extract(self, counts: Array, centred: Array) -> Array:
        """One i-vector for each row of statistics."""
        starts = range(0, len(counts), BATCH)
        return np.vstack([self._posteriors(counts[s : s + BATCH], centred[s : s + BATCH])[0] for s in starts])

    def accumulate(self, batches: Iterable[tuple[Array, Array]]) -> ExtractorSums:
        """The E-step, over batches of counts (segments, Gaussians) and centred sums (segments, Gaussians, features)."""
        cross = np.zeros((self.loadings.size // self.rank, self.rank), np.float32)
        sums = ExtractorSums(np.zeros_like(self._squares), cross, np.zeros(len(self._identity)), 0, 0.0)
        diagonal = np.flatnonzero(self._identity)
        for counts, centred in batches:
            means, moments, linear = self._posteriors(counts, centred)
            sums.objective += 0.5 * float(np.sum(means * linear, dtype=np.float64))
            sums.objective -= float(np.log(moments[:, diagonal]).sum(dtype=np.float64))
            for mean, moment in zip(means, moments, strict=True):
                _linalg().lapack.spftri(self.rank, moment, overwrite_a=True)
                _linalg().lapack.ssfrk(self.rank, 1, 1.0, mean[:, None], 1.0, moment, overwrite_c=True)
            _add_product(sums.moments, counts.astype(np.float32), moments)
            _add_product(sums.cross, centred.reshape(len(counts), -1), means)
            sums.prior += moments.sum(axis=0)
            sums.utterances += len(counts)
        return sums

    def maximise(self, sums: ExtractorSums) -> "Extractor":
        """The M-step, then the minimum-divergence step, which makes the i-vectors' prior standard again."""
        loadings = self.loadings.copy()
        for gaussian, cross in enumerate(sums.cross.reshape(loadings.shape)):
            factor, failed = _linalg().lapack.spftrf(self.rank, sums.moments[gaussian])
            if not failed:  # a Gaussian that no frame reached keeps its loadings
                loadings[gaussian] = _linalg().lapack.spftrs(self.rank, factor, cross.T)[0].T
        prior = _unpack((sums.prior / sums.utterances).astype(np.float32), self.rank)
        return Extractor((loadings.reshape(-1, self.rank) @ np.linalg.cholesky(prior)).reshape(loadings.shape))
