"""Grows a UBM from one Gaussian by splitting and EM, on the schedule of the toolbox that both papers used."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.models.gmm import Gmm, Statistics
from arasid.util.arrays import Array, seeded

log = logging.getLogger(__name__)

PASSES_WHILE_GROWING = (1, 2, 4, 4, 4, 4, 6, 6, 10, 10, 10, 10)
VARIANCE_FLOOR = 0.1
FEWEST_FRAMES_A_GAUSSIAN = 10


@dataclass(frozen=True)
class UbmSettings:
    num_gauss: int = 256
    num_iters: int = 10
    max_frames: int = 1_000_000
    """Frames are taken evenly from the corpus up to this many."""
    relevance: float = 10.0
    """The MAP relevance factor with which people will be enrolled."""

    def __post_init__(self) -> None:
        require(1 <= self.num_gauss <= 4096 and self.num_gauss.bit_count() == 1, "num-gauss must be 1, 2, 4 ... 4096")
        require(self.num_iters >= 1, "num-iters must be 1 or more")
        require(self.relevance > 0, "relevance must be above 0")
        require(self.max_frames >= 1000, "max-frames must be 1000 or more")


def maximise(statistics: Statistics, previous: Gmm) -> Gmm:
    """The M-step. A Gaussian that has lost its frames keeps its place."""
    counts = np.maximum(statistics.counts, 1e-3)[:, None]
    alive = counts >= 1
    means = np.where(alive, statistics.first / counts, previous.means)
    variances = np.where(alive, statistics.second / counts - means**2, previous.variances)
    weights = counts[:, 0] / counts.sum()
    return Gmm(weights, means, np.maximum(variances, np.maximum(VARIANCE_FLOOR * weights @ variances, 1e-6)))


def split(gmm: Gmm) -> Gmm:
    """Each Gaussian becomes two, a standard deviation either side along its widest dimension."""
    step = np.zeros_like(gmm.means)
    rows, widest = np.arange(len(step)), gmm.variances.argmax(axis=1)
    step[rows, widest] = np.sqrt(gmm.variances[rows, widest])
    means = np.vstack([gmm.means - step, gmm.means + step])
    return Gmm(np.tile(gmm.weights / 2, 2), means, np.tile(gmm.variances, (2, 1)))


def train_ubm(accumulate: Callable[[Gmm, int], Statistics], frames: int, dimension: int, settings: UbmSettings) -> Gmm:
    """`accumulate(gmm, stride)` gives second-order statistics of every `stride`-th of the `frames` frames."""
    needed = FEWEST_FRAMES_A_GAUSSIAN * settings.num_gauss
    require(frames >= needed, f"{settings.num_gauss} Gaussians need {needed} speech frames, and there are {frames}")
    gmm = Gmm(np.ones(1), np.zeros((1, dimension)), np.ones((1, dimension)))
    for level in range(settings.num_gauss.bit_length()):
        size = 2**level
        final = size == settings.num_gauss
        stride = 1 if final else max(1, frames // max(50_000, 300 * size))
        for _ in range(settings.num_iters if final else PASSES_WHILE_GROWING[level]):
            statistics = accumulate(gmm, stride)
            gmm = maximise(statistics, gmm)
        log.info("%d Gaussians: log-likelihood %.4f a frame", size, statistics.log_likelihood / statistics.counts.sum())
        gmm = gmm if final else split(gmm)
    return gmm


def train_ubm_on(frames: Array, settings: UbmSettings) -> Gmm:
    """For frames that fit in memory."""
    shuffled = frames[seeded("ubm").permutation(len(frames))[: settings.max_frames]]

    def accumulate(gmm: Gmm, stride: int) -> Statistics:
        return gmm.statistics(shuffled[: len(shuffled) // stride], second_order=True)

    return train_ubm(accumulate, len(shuffled), shuffled.shape[1], settings)
