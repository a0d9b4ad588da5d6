"""Turns raw scores into log-likelihood ratios, given how long, reverberant and noisy the speech was."""

from dataclasses import dataclass

import numpy as np

from arasid.arrays import Array
from arasid.errors import require

TARGET_PRIOR = 0.1  # fits best where a household's thresholds lie


def fit_llr(terms: Array, targets: Array, ridge: float = 1e-4) -> tuple[Array, float]:
    """Weights and an offset, by prior-weighted logistic regression. The ridge keeps separable trials finite."""
    from sklearn.linear_model import LogisticRegression

    require(targets.any() and not targets.all(), "calibration needs two or more speakers, with two recordings each")
    mean, deviation = terms.mean(axis=0), terms.std(axis=0) + 1e-9
    weights = np.where(targets, TARGET_PRIOR / targets.sum(), (1 - TARGET_PRIOR) / (~targets).sum())
    fit = LogisticRegression(C=1 / ridge, solver="newton-cholesky").fit((terms - mean) / deviation, targets, weights)
    slopes = fit.coef_[0] / deviation
    return slopes, float(fit.intercept_[0] - slopes @ mean - np.log(TARGET_PRIOR / (1 - TARGET_PRIOR)))


def _terms(parts: Array, qualities: Array) -> Array:
    one = np.ones((len(parts), 1))
    products = np.hstack([one, parts])[:, :, None] * np.hstack([one, qualities])[:, None, :]
    return products.reshape(len(parts), -1)[:, 1:]


@dataclass(frozen=True)
class Calibration:
    """A weighted sum of a system's partial scores, whose weights and offset are linear in the qualities."""

    weights: Array
    offset: float
    lowest: Array
    typical: Array
    highest: Array
    """Qualities are held to the range that the fit saw, and measured from its middle."""

    @staticmethod
    def fit(parts: Array, qualities: Array, targets: Array) -> "Calibration":
        lowest, highest = np.quantile(qualities, [0.01, 0.99], axis=0)
        qualities = np.clip(qualities, lowest, highest)
        typical = qualities.mean(axis=0)
        return Calibration(*fit_llr(_terms(parts, qualities - typical), targets, 1e-3), lowest, typical, highest)

    def __call__(self, parts: Array, qualities: Array) -> Array:
        return _terms(parts, np.clip(qualities, self.lowest, self.highest) - self.typical) @ self.weights + self.offset
