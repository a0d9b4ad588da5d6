"""Diagonal Gaussian mixtures, mean-only MAP adaptation, and scoring many adapted models at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from arasid.storage.names import stored
from arasid.util.arrays import Array

TOP_GAUSSIANS = 5


@dataclass(frozen=True)
class Statistics:
    """Baum-Welch sums over frames. `second` has no columns unless it was asked for."""

    counts: Array
    first: Array
    second: Array
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts,
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
        )


@stored("gmm", "weights means variances")
@dataclass(frozen=True)
class Gmm:
    weights: Array
    means: Array
    variances: Array

    @cached_property
    def _projection(self) -> Array:
        constant = np.log(self.weights) - 0.5 * (
            np.log(2 * np.pi * self.variances) + self.means**2 / self.variances
        ).sum(axis=1)
        rows = np.vstack([constant, (self.means / self.variances).T, -0.5 / self.variances.T])
        return np.ascontiguousarray(rows, np.float32)

    @cached_property
    def deviations(self) -> Array:
        """Shaped (Gaussians, features)."""
        return np.sqrt(self.variances).astype(np.float32)

    def joint_log_likelihoods(self, frames: Array) -> Array:
        """log p(frame, Gaussian), shaped (frames, Gaussians)."""
        return _expand(frames) @ self._projection

    def posteriors(self, frames: Array) -> Array:
        """Shaped (frames, Gaussians), for frames (frames, features)."""
        joint = self.joint_log_likelihoods(frames)
        joint -= joint.max(axis=1, keepdims=True)
        np.exp(np.maximum(joint, -30, out=joint), out=joint)  # denormal numbers would be slow
        joint /= joint.sum(axis=1, keepdims=True)
        return joint

    def statistics(self, frames: Array, *, second_order: bool = False) -> Statistics:
        """Of frames (frames, features)."""
        from arasid.models.gmm_kernel import FOLD, accumulate

        count, dimension = self.means.shape
        sums = np.zeros((count, 1 + dimension * (2 if second_order else 1)))
        log_likelihood, projection = 0.0, self._projection
        if count % FOLD:  # filled up with Gaussians that no frame comes near
            projection = np.pad(projection, ((0, 0), (0, -count % FOLD)))
            projection[0, count:] = -1e30
        block = max(64, 2**17 // count)
        for start in range(0, len(frames), 16 * block):
            expanded = _expand(frames[start : start + 16 * block])
            partial = np.zeros(sums.shape, np.float32)  # float32 is quick, and exact enough over so few frames
            for row in range(0, len(expanded), block):
                rows = expanded[row : row + block]
                log_likelihood += accumulate(rows @ projection, rows, partial)
            sums += partial
        return Statistics(sums[:, 0], sums[:, 1 : 1 + dimension], sums[:, 1 + dimension :], log_likelihood)

    def centred(self, counts: Array, first: Array) -> Array:
        """First-order sums about each mean, in units of that Gaussian's standard deviations."""
        return ((first - counts[:, None] * self.means) / self.deviations).astype(np.float32)


def _expand(frames: Array) -> Array:
    dimension = frames.shape[1]
    expanded = np.empty((len(frames), 1 + 2 * dimension), np.float32)
    expanded[:, 0] = 1
    expanded[:, 1 : 1 + dimension] = frames
    np.square(frames, out=expanded[:, 1 + dimension :])
    return expanded


def map_offsets(counts: Array, centred: Array, relevance: float) -> Array:
    """How far MAP adaptation moves each mean (Reynolds et al., 2000), in standard deviations."""
    return (centred / (counts[..., None] + relevance)).astype(np.float32)


class AdaptedModels:
    """Models that differ from one UBM by offsets. Each person's are shaped (models, Gaussians, dimensions)."""

    FRAMES_AT_ONCE = 8000  # so that each Gaussian's weights serve many frames once they are fetched
    RATIOS_AT_ONCE = 2_000_000  # frames times models, which stay in the processor's cache

    def __init__(self, ubm: Gmm, people: Sequence[Array]) -> None:
        self._ubm, self._means = ubm, ubm.means.astype(np.float32)
        # With a row of penalties and a row of ones, one product gives each Gaussian's whole log-ratio.
        models, gaussians, dimension = people[0].shape
        self._weights = np.ones((gaussians, dimension + 2, len(people) * models), np.float32)
        for own, offsets in zip(np.split(self._weights, len(people), axis=2), people, strict=True):
            own[:, :dimension] = offsets.transpose(1, 2, 0)
            own[:, dimension] = -0.5 * np.einsum("mcd,mcd->cm", offsets, offsets)

    def _ratio_sums(self, frames: Array, edges: Array) -> Array:
        """Log-likelihood ratios against the UBM, summed from each edge to the next. Shaped (edges less one, models)."""
        from arasid.models.gmm_kernel import add_exponentials, align, log_sums

        ubm, count = self._ubm, self._weights.shape[2]
        joint = ubm.joint_log_likelihoods(frames)
        inputs, rows, starts = align(joint, frames, self._means, ubm.deviations, min(TOP_GAUSSIANS, joint.shape[1]))
        groups = [(self._weights[n], inputs[a:b], rows[a:b]) for n, (a, b) in enumerate(pairwise(starts)) if a < b]
        sums, width = np.empty((len(edges) - 1, count)), max(8, self.RATIOS_AT_ONCE // len(frames)) // 8 * 8
        for models in (slice(first, first + width) for first in range(0, count, width)):
            ratios = np.full((len(frames), sums[:, models].shape[1]), 1e-37, np.float32)
            for weights, own_inputs, own_rows in groups:
                add_exponentials(own_inputs @ weights[:, models], own_rows, ratios)
            sums[:, models] = log_sums(ratios, edges)
        return sums

    def score(self, tests: Sequence[Array]) -> Array:
        """ARASID's equation 5, per frame. Shaped (tests, models), for tests of frames (frames, features)."""
        frames, lengths = np.concatenate(tests, dtype=np.float32), np.array(list(map(len, tests)))
        edges, sums = np.cumsum([0, *lengths]), np.zeros((len(tests), self._weights.shape[2]))
        for start in range(0, len(frames), self.FRAMES_AT_ONCE):
            block = frames[start : start + self.FRAMES_AT_ONCE]
            first, last = np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, start + len(block))
            sums[first:last] += self._ratio_sums(block, (edges[first : last + 1] - start).clip(0, len(block)))
        return sums / lengths[:, None]
