"""Diagonal Gaussian mixtures, mean-only MAP adaptation, and scoring many adapted models at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arasid.arrays import Array
from arasid.stored import stored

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

    def align(self, frames: Array) -> "Alignment":
        """Of frames (frames, features)."""
        joint = self.joint_log_likelihoods(frames)
        rows = np.arange(len(frames))
        chosen = np.empty((len(frames), min(TOP_GAUSSIANS, joint.shape[1])), np.int64)
        best = np.empty(chosen.shape, np.float32)
        for rank in range(chosen.shape[1]):  # for so few, quicker than a partition
            chosen[:, rank] = joint.argmax(axis=1)
            best[:, rank] = joint[rows, chosen[:, rank]]
            joint[rows, chosen[:, rank]] = -np.inf
        best -= best[:, :1].copy()
        log_posteriors = best - np.log(np.exp(best).sum(axis=1, keepdims=True))
        residuals = (frames[:, None] - self.means.astype(np.float32)[chosen]) / self.deviations[chosen]
        return Alignment(chosen, log_posteriors, residuals)


@dataclass(frozen=True)
class Alignment:
    """Each frame's top few Gaussians, their log posteriors, and the frame's whitened distance from each."""

    chosen: Array
    log_posteriors: Array
    residuals: Array

    def groups(self) -> tuple[Array, Array, Array]:
        """The order that sorts (frame, rank) pairs by Gaussian, the Gaussians used, and where each one starts."""
        order = np.argsort(self.chosen.ravel(), kind="stable")
        used, starts = np.unique(self.chosen.ravel()[order], return_index=True)
        return order, used, starts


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

    FRAMES_AT_ONCE = 1000

    def __init__(self, people: Sequence[Array]) -> None:
        # With a row of penalties and a row of ones, one product gives each Gaussian's whole log-ratio.
        models, gaussians, dimension = people[0].shape
        self._weights = np.ones((gaussians, dimension + 2, len(people) * models), np.float32)
        for own, offsets in zip(np.split(self._weights, len(people), axis=2), people, strict=True):
            own[:, :dimension] = offsets.transpose(1, 2, 0)
            own[:, dimension] = -0.5 * np.einsum("mcd,mcd->cm", offsets, offsets)

    def frame_ratios(self, alignment: Alignment) -> Array:
        """Each frame's log-likelihood ratio against the UBM, shaped (frames, models)."""
        from arasid.models.gmm_kernel import add_exponentials

        order, used, starts = alignment.groups()
        columns = [alignment.residuals.reshape(len(order), -1), np.ones(len(order)), alignment.log_posteriors.ravel()]
        inputs, frames = np.column_stack(columns).astype(np.float32)[order], order // alignment.chosen.shape[1]
        ratios = np.full((len(alignment.chosen), self._weights.shape[2]), 1e-37, np.float32)
        for gaussian, start, end in zip(used, starts, [*starts[1:], len(order)], strict=True):
            add_exponentials(inputs[start:end] @ self._weights[gaussian], frames[start:end], ratios)
        return np.log(ratios, out=ratios)

    def score(self, ubm: Gmm, frames: Array) -> Array:
        """ARASID's equation 5 for each model, per frame."""
        blocks = (frames[start : start + self.FRAMES_AT_ONCE] for start in range(0, len(frames), self.FRAMES_AT_ONCE))
        sums = [self.frame_ratios(ubm.align(block)).sum(axis=0, dtype=np.float64) for block in blocks]
        return np.sum(sums, axis=0) / len(frames)
