"""%EER lines for each condition and over them, with their intervals and DET curves."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

import numpy as np
from scipy.special import ndtri

from arasid.recipe.data.keys import join
from arasid.recipe.report.resampling import Draws, average, number_speakers
from arasid.recipe.report.results import Result, condition_groups, eer_line, families
from arasid.scoring.metrics import Verification, error_rates, verification_figures
from arasid.util.arrays import Array

CURVE_STEP = 0.02  # in normal deviates: two pixels of a plot
LEAST_RATE = 1e-7


class Trials:
    """Each trial's label, the speakers on its two sides, and its condition: a word, then any `key=value` pairs."""

    def __init__(
        self,
        targets: Array,
        enrolled_speakers: Sequence[str],
        tested_speakers: Sequence[str],
        conditions: Sequence[str],
    ) -> None:
        self.targets, self.groups = targets, condition_groups(conditions)
        self.names, (self.enrolled, self.tested) = number_speakers(enrolled_speakers, tested_speakers)


def det_curve(scores: Array, targets: Array) -> Array:
    """Miss and false-alarm rates, shaped (2, points), with only the points that a DET plot can tell apart."""
    curve = np.stack(error_rates(scores, targets))
    miss, alarm = ndtri(curve.clip(LEAST_RATE, 1 - LEAST_RATE))
    moved = np.diff((miss - alarm) // CURVE_STEP) > 0
    return curve[:, np.append(True, moved) | np.append(moved, True)].astype(np.float32)


def _measure(trials: Trials, scores: Array, rows: Array, draws: Draws, keys: str) -> tuple[Verification, Result]:
    own, targets = scores[rows], trials.targets[rows]
    figures = verification_figures(own, targets)
    resampled = draws.eer(own, targets, trials.enrolled[rows], trials.tested[rows])
    return figures, Result(eer_line(figures, keys), resampled, det_curve(own, targets))


def _with_interval(result: Result, targets: Array) -> Result:
    rarer = min(targets.sum(), (~targets).sum())
    return result.with_interval(result.resampled.eer_interval(rarer) if result.resampled else None, 2)


def verification_results(
    trials: Trials, scores: Array, head: str, keys: str = "", *, intervals: bool = False
) -> Iterator[Result]:
    """For `scores` (trials,). Lines over several conditions have `ci95=`, and with `intervals` all have."""
    summaries = []
    for mean, family in families(trials.groups).items():
        rows = np.concatenate([own for _, own in family])
        draws = Draws(trials.names, trials.enrolled[rows], trials.tested[rows])
        parts = [_measure(trials, scores, own, draws, join(head, condition, keys)) for condition, own in family]
        for (_, own), (_, result) in zip(family, parts, strict=True):
            yield _with_interval(result, trials.targets[own]) if intervals else result
        if len(parts) > 1:
            table = np.array([astuple(figures) for figures, _ in parts])
            rates, resampled = 100 * table[:, 0], average([own.resampled for _, own in parts if own.resampled])
            spread = f"min={rates.min():.2f} max={rates.max():.2f} variance={rates.var(ddof=1):.2f}"
            over_all = [
                Result(eer_line(Verification(*table.mean(axis=0)), join(head, mean, keys)), resampled),
                _measure(trials, scores, rows, draws, join(head, mean.replace("=mean", "=pooled", 1), keys))[1],
                Result(join(f"%TABLE1 {rates.mean():.2f}", head, *mean.split()[1:], keys, spread), resampled),
            ]
            summaries += [_with_interval(result, trials.targets[rows]) for result in over_all]
    yield from summaries
