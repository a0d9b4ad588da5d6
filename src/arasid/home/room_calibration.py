"""`arasid calibrate`: a slope and an offset for one real room, from a few labelled recordings."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arasid.arrays import Array, pieces
from arasid.audio.files import audio_files
from arasid.conversation.household import WINDOW, Household
from arasid.errors import require
from arasid.scoring.calibration import TARGET_PRIOR
from arasid.scoring.decision import Thresholds

# A few minutes from a few people say little about guests, so the fit is held near "no change".
SLOPE_SPREAD, OFFSET_SPREAD, MOST_INDEPENDENT_WINDOWS = 0.15, 0.7, 30


@dataclass(frozen=True)
class ErrorRates:
    missed: float
    """The share of members' windows that are not given their name."""
    guest_named: float
    """How often a guest would be named, going by every window's scores for the people who did not say it."""


@dataclass(frozen=True)
class CalibrationReport:
    windows: int
    before: ErrorRates
    after: ErrorRates
    slope: float
    offset: float


def labelled_files(folder: Path, members: Sequence[str]) -> list[tuple[str, Path]]:
    files = [
        (unicodedata.normalize("NFC", p.relative_to(folder).parts[0]), p)
        for p in audio_files(folder)
        if p.parent != folder
    ]
    require(files, f"{folder} has no recordings; put them in a folder for each talker, such as {folder / members[0]}")
    talkers = {name for name, _ in files}
    for name in talkers - set(members):
        near = " or ".join(member for member in members if member.casefold() == name.casefold())
        require(not near, f"{folder / name}: is this {near}? Spell it as enrolled, or give a guest another name")
    require(len(talkers) > 1 and talkers & set(members), f"{folder} needs a member, and a second member or a guest")
    return files


def score_windows(household: Household, recordings: Sequence[tuple[str, Array]]) -> tuple[Array, Array]:
    """Scores shaped (windows, members), and which of them are the talker's own."""
    rows = [
        (heard.scores, [name == member for member in household.names])
        for name, samples in recordings
        for window in pieces(samples, WINDOW)
        if (heard := household.hear(window[:, None])) and heard.overlap <= 0
    ]
    require(rows, "the calibration recordings hold no speech")
    return np.array([scores for scores, _ in rows]), np.array([own for _, own in rows])


def fit_adjustment(scores: Array, targets: Array) -> tuple[float, float]:
    from scipy.optimize import minimize

    if targets.all() or not targets.any():
        return 1.0, 0.0
    prior = np.log(TARGET_PRIOR / (1 - TARGET_PRIOR))

    def cost(line: Array) -> float:
        odds = line[0] * scores + line[1] + prior
        loss = np.logaddexp(0, -odds[targets]).mean() + (1 / TARGET_PRIOR - 1) * np.logaddexp(0, odds[~targets]).mean()
        pull = ((line[0] - 1) / SLOPE_SPREAD) ** 2 + (line[1] / OFFSET_SPREAD) ** 2
        return float(min(targets.sum(), (~targets).sum(), MOST_INDEPENDENT_WINDOWS) * loss + pull / 2)

    slope, offset = minimize(cost, [1, 0], bounds=[(0.3, 2), (-10, 10)]).x
    return float(slope), float(offset)


def error_rates(scores: Array, targets: Array, thresholds: Thresholds) -> ErrorRates:
    own = targets.any(axis=1)
    named = [thresholds.decide(row)[1] == truth.argmax() for row, truth in zip(scores[own], targets[own], strict=True)]
    accepted = np.mean((scores > [thresholds.least_for(member) for member in range(scores.shape[1])])[~targets])
    return ErrorRates(float(1 - np.mean(named)), float(1 - (1 - accepted) ** scores.shape[1]))
