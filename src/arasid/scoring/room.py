"""How far one home's threshold may move, given a few people's labelled windows from its room."""

from dataclasses import dataclass, fields

import numpy as np

from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Evidence, Thresholds
from arasid.scoring.guests import GUEST_RATE, GuestThreshold
from arasid.util.arrays import Array

MOST_LOWERING = 3.0  # in log-likelihood ratios. The shift also applies to other lengths, noises and guest rates


@dataclass(frozen=True)
class RoomTrials:
    """A row for each window."""

    scores: Array
    """Shaped (windows, members)."""
    qualities: Array
    member: Array
    """The talker's column, or -1 for a guest."""
    talker: Array
    recording: Array

    def rows(self, chosen: Array) -> "RoomTrials":
        return RoomTrials(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True)
class ErrorRates:
    missed: float
    """The share of members' windows that are not given their name."""
    guest_named: float
    """The share of guests' windows that get a name. A member counts as a guest of the others."""


def best_margins(guests: GuestThreshold, scores: Array, qualities: Array, guest_rate: float) -> tuple[Array, Array]:
    """For scores (..., members): the best member, and their score less their threshold; -inf if undecided."""
    thresholds = Thresholds(guests.level(guest_rate, scores.shape[-1], scores.shape[-1]), LLR_MIN_DIFFERENCE)
    best, needed, too_close = thresholds.judge(Evidence(scores, guests.lift(scores, qualities)))
    return best, np.where(too_close, -np.inf, scores.max(axis=-1) - needed)


def stranger_margins(guests: GuestThreshold, trials: RoomTrials, guest_rate: float) -> Array:
    """Each window's `best_margins` in the home without its talker; -inf where that leaves nobody."""
    margins = np.full(len(trials.member), -np.inf)
    for member in np.unique(trials.member):
        rows, others = trials.member == member, np.arange(trials.scores.shape[1]) != member
        if others.any():
            scores, qualities = trials.scores[rows][:, others], trials.qualities[rows][:, others]
            margins[rows] = best_margins(guests, scores, qualities, guest_rate)[1]
    return margins


def _judged_as_strangers(trials: RoomTrials) -> Array:
    return (trials.member < 0) | (trials.scores.shape[1] > 1)


def fit_shift(guests: GuestThreshold, trials: RoomTrials) -> float:
    """Up as far as these strangers need. Down only as far as keeps the guest rate for a stranger who was not heard.

    That is conformal risk control (Angelopoulos et al., 2022): one more stranger is counted, all of whose windows
    pass. At a rate of 3% it takes 33 people to outweigh them.
    """
    judged = _judged_as_strangers(trials)
    if not judged.any():
        return 0.0
    margins = stranger_margins(guests, trials, GUEST_RATE)[judged]
    if (needed := np.quantile(margins, 1 - GUEST_RATE, method="higher")) > 0:
        return float(needed)
    _, talker, windows = np.unique(trials.talker[judged], return_inverse=True, return_counts=True)
    highest_first = np.argsort(-margins)
    strangers_passed = 1 + np.r_[0, np.cumsum(1 / windows[talker[highest_first]])[:-1]]
    safe = margins[highest_first][strangers_passed <= GUEST_RATE * (len(windows) + 1)]
    return float(max(safe.min(initial=0), -MOST_LOWERING))


def error_rates(guests: GuestThreshold, trials: RoomTrials, guest_rate: float, shift: float) -> ErrorRates:
    """On these windows, with the threshold moved by `shift`."""
    best, margins = best_margins(guests, trials.scores, trials.qualities, guest_rate)
    named, passed = (best == trials.member) & (margins > shift), stranger_margins(guests, trials, guest_rate) > shift
    return ErrorRates(float(1 - named[trials.member >= 0].mean()), float(passed[_judged_as_strangers(trials)].mean()))
