"""Turns raw scores into log-likelihood ratios, given how long, reverberant, noisy and narrow both recordings were."""

from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.storage.names import stored
from arasid.util.arrays import Array

TARGET_PRIOR = 0.1  # fits best where a household's thresholds lie
WINDOW_TERMS = 4  # of `trial_qualities` come before the enrolment's


def fit_llr(terms: Array, targets: Array, ridge: float = 1e-4, weights: Array | None = None) -> tuple[Array, float]:
    """Slopes for `terms` (trials, terms) and an offset, by prior-weighted logistic regression.

    The ridge keeps separable trials finite. `weights` count only among the targets, and among the others.
    """
    from sklearn.linear_model import LogisticRegression

    require(targets.any() and not targets.all(), "calibration needs two or more speakers, with two recordings each")
    mean, deviation = terms.mean(axis=0), terms.std(axis=0) + 1e-9
    weights = np.ones(len(targets)) if weights is None else weights
    weights = weights * np.where(
        targets, TARGET_PRIOR / weights[targets].sum(), (1 - TARGET_PRIOR) / weights[~targets].sum()
    )
    # The ridge goes into the weights, since scikit-learn 1.10 renames its own option.
    fit = LogisticRegression(solver="newton-cholesky").fit((terms - mean) / deviation, targets, weights / ridge)
    slopes = fit.coef_[0] / deviation
    return slopes, float(fit.intercept_[0] - slopes @ mean - np.log(TARGET_PRIOR / (1 - TARGET_PRIOR)))


def trial_qualities(window: Array, enrolment: Array) -> Array:
    """The terms (..., 10) of trials, from `quality_terms` (..., 4) of each side. New ones must go last."""
    window, enrolment = np.broadcast_arrays(window, enrolment)
    return np.concatenate([window, enrolment, (window * enrolment)[..., [1, 3]]], axis=-1)


def _terms(parts: Array, qualities: Array) -> Array:
    one = np.ones((*parts.shape[:-1], 1))
    products = (
        np.concatenate([one, parts], axis=-1)[..., None] * np.concatenate([one, qualities], axis=-1)[..., None, :]
    )
    return products.reshape(*parts.shape[:-1], -1)[..., 1:]


@stored("calibration", "weights offset lowest typical highest")
@dataclass(frozen=True)
class Calibration:
    """A weighted sum of a system's partial scores, whose weights and offset are linear in the qualities."""

    weights: Array
    offset: float
    lowest: Array
    typical: Array
    highest: Array
    """Qualities are held to the range that the fit saw, and measured from its middle. Any beyond these are not used."""

    @staticmethod
    def fit(parts: Array, qualities: Array, targets: Array, weights: Array | None = None) -> "Calibration":
        """`parts` and `qualities` have a row for each trial."""
        lowest, highest = np.quantile(qualities, [0.01, 0.99], axis=0)
        qualities = np.clip(qualities, lowest, highest)
        typical = qualities.mean(axis=0)
        line = fit_llr(_terms(parts, qualities - typical), targets, 1e-3, weights)
        return Calibration(*line, lowest, typical, highest)

    def __call__(self, parts: Array, qualities: Array) -> Array:
        """Natural-log likelihood ratios (...), from (..., parts) and (..., qualities)."""
        held = np.clip(qualities[..., : len(self.typical)], self.lowest, self.highest)
        return _terms(parts, held - self.typical) @ self.weights + self.offset
