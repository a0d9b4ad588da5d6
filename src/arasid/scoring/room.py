"""How far one home's threshold may move, given a few people's labelled windows from its room."""

from dataclasses import dataclass, fields

import numpy as np

from arasid.arrays import Array
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Evidence, Thresholds
from arasid.scoring.guests import GUEST_RATE, GuestThreshold

# In log-likelihood ratios. Chosen on the calibration corpora: see docs/thresholds.md.
ALLOWANCE, MOST_LOWERING = 3.0, 3.0
GUEST_COST = 2  # members' windows that may go unnamed for each guest's window that is kept out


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

    def worse_than(self, other: "ErrorRates") -> bool:
        return self.missed - other.missed > GUEST_COST * max(0, other.guest_named - self.guest_named) + 0.05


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
    """Up as far as these strangers need, or down to them less an allowance for those who were not heard."""
    judged = _judged_as_strangers(trials)
    return _shift_for(stranger_margins(guests, trials, GUEST_RATE)[judged], trials.talker[judged])


def _shift_for(margins: Array, whose: Array) -> float:
    if not (talkers := len(np.unique(whose))):
        return 0.0
    needed = np.quantile(margins, 1 - GUEST_RATE, method="higher")
    return float(
        needed if needed > 0 else np.clip(needed + ALLOWANCE / np.sqrt(max(talkers - 1, 1e-9)), -MOST_LOWERING, 0)
    )


def error_rates(guests: GuestThreshold, trials: RoomTrials, guest_rate: float, shift: float | Array) -> ErrorRates:
    """`shift` may be one for each window."""
    best, margins = best_margins(guests, trials.scores, trials.qualities, guest_rate)
    named, passed = (best == trials.member) & (margins > shift), stranger_margins(guests, trials, guest_rate) > shift
    return ErrorRates(float(1 - named[trials.member >= 0].mean()), float(passed[_judged_as_strangers(trials)].mean()))


def left_out_rates(guests: GuestThreshold, trials: RoomTrials, guest_rate: float) -> ErrorRates:
    """With each talker's windows judged by a fit to the other talkers'."""
    margins, judged = stranger_margins(guests, trials, GUEST_RATE), _judged_as_strangers(trials)
    others = {talker: judged & (trials.talker != talker) for talker in set(trials.talker)}
    shifts = {talker: _shift_for(margins[rows], trials.talker[rows]) for talker, rows in others.items()}
    return error_rates(guests, trials, guest_rate, np.array([shifts[talker] for talker in trials.talker]))
