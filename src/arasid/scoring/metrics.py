"""Verification and identification figures from scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from arasid.errors import require
from arasid.util.arrays import Array, seeded

FARTHEST = 1e300  # scikit-learn refuses infinity


def error_rates(scores: Array, targets: Array) -> tuple[Array, Array]:
    """Miss and false-alarm rates at every distinct threshold, from accepting all to accepting none."""
    # det_curve trims its ends, in older releases so far that the EER moves. The import is slow, and so is here.
    from sklearn.metrics import roc_curve

    require(len(scores), "there are no scores")
    require(targets.any() and not targets.all(), "error rates need both target and non-target trials")
    alarm, hit, _ = roc_curve(targets, np.clip(scores, -FARTHEST, FARTHEST, dtype=np.float64), drop_intermediate=False)
    return 1 - hit[::-1], alarm[::-1]


@dataclass(frozen=True)
class Verification:
    eer: float
    """A share, interpolated where the two rates cross."""
    min_dcf: float
    """Normalised, for unit costs and a target prior of 0.01."""
    cllr: float


def verification_figures(scores: Array, targets: Array, prior: float = 0.01) -> Verification:
    """From `scores` and boolean `targets`, both shaped (trials,)."""
    miss, alarm = error_rates(scores, targets)
    cost = (prior * miss + (1 - prior) * alarm).min() / min(prior, 1 - prior)
    bits = np.logaddexp(0, -scores[targets]).mean() + np.logaddexp(0, scores[~targets]).mean()
    return Verification(float(np.interp(0, miss - alarm, miss)), float(cost), float(bits / (2 * np.log(2))))


def chance_right(scores: Array, truth: Array, group_size: int) -> Array:
    """For each window, the share of all homes of `group_size` around its talker in which the talker scores highest.

    `scores` is shaped (windows, people). A tie is wrong, and so is a window with no scores (NaN).
    """
    beaten = (scores < scores[np.arange(len(scores)), truth, None]).sum(axis=1)
    others = min(group_size, scores.shape[1]) - 1
    return comb(beaten, others) / comb(scores.shape[1] - 1, others)


def chance_named(scores: Array, truth: Array, group_size: int) -> Array:
    """Shaped like `scores` (windows, people): the share of the homes around the talker in which each person wins."""
    rows, rivals = np.arange(len(scores)), scores.shape[1] - 1
    others, ahead = min(group_size - 1, rivals), scores > scores[rows, truth, None]
    beaten = np.column_stack([(scores < own[:, None]).sum(axis=1) for own in scores.T]) - 1  # apart from the talker
    chances = np.where(ahead, comb(beaten, others - 1), 0) / comb(rivals, others)
    chances[rows, truth] = chance_right(scores, truth, group_size)
    return chances


def rival_effects(scores: Array, truth: Array, group_size: int) -> Array:
    """Shaped like `scores` (windows, people): what a window's `chance_right` gains if a rival counts once more."""
    rows, rivals = np.arange(len(scores)), scores.shape[1] - 1
    others, beaten = min(group_size - 1, rivals), scores < scores[rows, truth, None]
    when_present = beaten * comb(beaten.sum(axis=1, keepdims=True) - 1, others - 1) / comb(rivals - 1, others - 1)
    effects = others / rivals * (when_present - chance_right(scores, truth, group_size)[:, None])
    effects[rows, truth] = 0
    return effects


def margins(scores: Array, truth: Array, group_size: int, homes: int = 20) -> tuple[Array, Array]:
    """In random homes around each window's talker: best score less second best, and whether the best was right."""
    heard = np.isfinite(scores).all(axis=1)
    scores, truth = np.repeat(scores[heard], homes, axis=0), np.repeat(truth[heard], homes)
    order = seeded("homes").random(scores.shape)
    order[np.arange(len(order)), truth] = -1
    home = np.take_along_axis(scores, np.argsort(order, axis=1)[:, :group_size], axis=1)
    ranked = np.sort(home, axis=1)
    return ranked[:, -1] - ranked[:, -2], home[:, 0] > home[:, 1:].max(axis=1)
