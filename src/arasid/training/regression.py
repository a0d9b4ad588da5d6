"""The logistic regression that all of a conversation model's weights come from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from arasid.util.arrays import Array


class Examples(NamedTuple):
    """`terms` are shaped (examples, terms). A target is a share from 0 to 1."""

    terms: Array
    targets: Array
    weights: Array


def fit_log_odds(examples: Sequence[Examples]) -> Array:
    """Weights for `log_odds`. A slight ridge, and one average example of each kind, keep a toy corpus's finite."""
    terms, targets, weights = (np.concatenate(own).astype(float) for own in zip(*examples, strict=True))
    mean, deviation = terms.mean(axis=0), terms.std(axis=0) + 1e-6
    scaled = np.vstack([(terms - mean) / deviation, np.zeros(len(mean))])
    weights = weights / weights.mean()
    both = np.concatenate([weights * targets, [1], weights * (1 - targets), [1]])
    rows = np.flatnonzero(both > 0)
    fit = LogisticRegression(solver="newton-cholesky").fit(scaled[rows % len(scaled)], rows < len(scaled), both[rows])
    slopes = fit.coef_[0] / deviation
    return np.append(slopes, fit.intercept_[0] - slopes @ mean)
