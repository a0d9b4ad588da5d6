"""`arasid calibrate`: moves a home's threshold as far as labelled recordings from its real room justify."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arasid.arrays import RATE, Array, pieces
from arasid.conversation.household import Household
from arasid.errors import ArasidError, require
from arasid.frontend.quality import without_long_pauses
from arasid.home.manifest import Person
from arasid.scoring.guests import GUEST_RATE
from arasid.scoring.room import ErrorRates, RoomTrials, error_rates, fit_shift, left_out_rates, stranger_margins
from arasid.threads import in_order

log = logging.getLogger(__name__)

WINDOW = 5 * RATE


@dataclass(frozen=True)
class Labelled:
    talker: str
    source: str
    samples: Array


@dataclass(frozen=True)
class CalibrationReport:
    windows: int
    before: ErrorRates
    after: ErrorRates
    """Each person's windows are judged by a fit to the other people's."""
    shift: float


def recorded_members(members: Sequence[Person], talkers: Sequence[str]) -> tuple[Person, ...]:
    """Only these count: a member who enrols later may be one of the calibration's guests under another name."""
    return tuple(member for member in members if member.name in talkers)


def room_trials(household: Household, recordings: Sequence[Labelled]) -> RoomTrials:
    """Every window of one voice at a time."""
    model, columns = household.model, {name: column for column, name in enumerate(household.names)}

    def row(item: tuple[int, Array]) -> tuple[object, ...]:
        number, window = item
        segment, talker = model.embed(window), recordings[number].talker
        if not segment or (model.overlap and model.overlap.excess(without_long_pauses(window)) > 0):
            return ()
        return *household.scorer.calibrated(segment), columns.get(talker, -1), talker, number

    windows = ((number, window) for number, own in enumerate(recordings) for window in pieces(own.samples, WINDOW))
    rows = list(filter(None, in_order(row, windows)))
    require(rows, "the calibration recordings hold no speech")
    return RoomTrials(*map(np.array, zip(*rows, strict=True)))


def _mislabelled(household: Household, trials: RoomTrials) -> Iterator[tuple[int, int]]:
    """Recordings that sound like another member, and as much so as that member's own do; with that member."""
    for number in np.unique(trials.recording):
        rows = trials.recording == number
        scores, own = np.median(trials.scores[rows], axis=0), trials.member[rows][0]
        best, theirs = int(scores.argmax()), trials.scores[trials.member == scores.argmax(), scores.argmax()]
        clearly = scores[best] > scores[own] + household.thresholds(None).min_difference if own >= 0 else len(theirs)
        if best != own and clearly and scores[best] > max(0, np.quantile(theirs, 0.25) if len(theirs) else 0):
            yield int(number), best


def _doubts(household: Household, recordings: Sequence[Labelled], found: dict[int, int]) -> str:
    return "; ".join(
        f"{recordings[number].source} is filed as {recordings[number].talker} and sounds like {household.names[member]}"
        for number, member in found.items()
    )


def refit_shift(household: Household, recordings: Sequence[Labelled]) -> float:
    """For recordings that a home holds already. Those that seem mislabelled are left out."""
    trials = room_trials(household, recordings)
    if found := dict(_mislabelled(household, trials)):
        log.warning("%s, so calibration goes without it", _doubts(household, recordings, found))
    guests = household.model.guest_threshold
    return fit_shift(guests, trials.rows(~np.isin(trials.recording, list(found)))) if guests else 0.0


def calibrate(household: Household, recordings: Sequence[Labelled], guest_rate: float | None) -> CalibrationReport:
    """Raises `ArasidError` unless the fit is fit to be stored. `household` has no shift of its own."""
    guests = household.model.guest_threshold
    if guests is None:
        raise ArasidError("this home's model has fixed thresholds, and is never tuned")
    trials = room_trials(household, recordings)
    require(
        (trials.member >= 0).any() and len(set(trials.talker)) > 1,
        "calibration needs speech of a member, and of someone else",
    )
    found = dict(_mislabelled(household, trials))
    require(not found, f"{_doubts(household, recordings, found)}. Check the labels; nothing was stored")
    shift, rate = fit_shift(guests, trials), GUEST_RATE if guest_rate is None else guest_rate
    before, fitted = (error_rates(guests, trials, rate, own) for own in (0.0, shift))
    if fitted.worse_than(before):
        worst = recordings[trials.recording[stranger_margins(guests, trials, rate).argmax()]]
        raise ArasidError(
            f"this fit would leave {fitted.missed:.0%} of members' windows unnamed, not {before.missed:.0%}, "
            f"and was not stored. Is {worst.source} all {worst.talker}? It sounds most like someone else"
        )
    return CalibrationReport(len(trials.scores), before, left_out_rates(guests, trials, rate), shift)
