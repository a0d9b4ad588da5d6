"""`arasid calibrate`: moves a home's threshold as far as labelled recordings from its real room justify."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.home.store.manifest import Manifest, Person
from arasid.naming.household import Household
from arasid.scoring.decision import LLR_MIN_DIFFERENCE
from arasid.scoring.guests import GUEST_RATE, GuestThreshold
from arasid.scoring.room import ErrorRates, RoomTrials, error_rates, fit_shift, stranger_margins
from arasid.systems.model import Segment

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    talker: str
    source: str
    windows: Sequence[Segment]
    """Those that hold one voice at a time."""


@dataclass(frozen=True)
class CalibrationReport:
    windows: int
    before: ErrorRates
    after: ErrorRates
    """The same windows, at the threshold that is stored."""
    shift: float


def recorded_members(manifest: Manifest) -> tuple[Person, ...]:
    """Only these count: a member who enrols later may be one of the calibration's guests under another name."""
    return tuple(member for member in manifest.members if member.calibration)


def room_trials(household: Household, recordings: Sequence[Labelled]) -> RoomTrials:
    """Every window against every member."""
    columns = {name: column for column, name in enumerate(household.names)}
    rows = [
        (*household.scorer.calibrated(window), columns.get(own.talker, -1), own.talker, number)
        for number, own in enumerate(recordings)
        for window in own.windows
    ]
    return RoomTrials(*map(np.array, zip(*rows, strict=True)))


def _mislabelled(trials: RoomTrials) -> dict[int, int]:
    """The numbers of the recordings that seem to be another member's, each with that member.

    Such a recording sounds as like that member as their own do, and clearly more than like its talker. A guest has no
    model, and may be a look-alike: theirs must clearly outdo the member's own.
    """
    found = {}
    for number in np.unique(trials.recording):
        rows = trials.recording == number
        scores, own = np.median(trials.scores[rows], axis=0), trials.member[rows][0]
        best = int(scores.argmax())
        theirs = trials.scores[trials.member == best, best]
        low, usual = np.quantile(theirs, [0.25, 0.5]) if len(theirs) else (0, np.inf)
        if scores[best] > max(0, low, (scores[own] if own >= 0 else usual) + LLR_MIN_DIFFERENCE):
            found[int(number)] = best
    return found


def _doubts(household: Household, recordings: Sequence[Labelled], found: dict[int, int]) -> str:
    return "; ".join(
        f"{recordings[number].source} is filed as {recordings[number].talker} and sounds like {household.names[member]}"
        for number, member in found.items()
    )


def refit_shift(household: Household, recordings: Sequence[Labelled]) -> float:
    """For recordings that a home holds already. Those that seem mislabelled are left out."""
    if not any(own.windows for own in recordings):
        return 0.0
    trials = room_trials(household, recordings)
    if found := _mislabelled(trials):
        log.warning("%s, so calibration goes without it", _doubts(household, recordings, found))
    guests = household.model.guest_threshold
    return fit_shift(guests, trials.rows(~np.isin(trials.recording, list(found)))) if guests else 0.0


def fit_room(
    household: Household, guests: GuestThreshold, recordings: Sequence[Labelled], guest_rate: float | None
) -> CalibrationReport:
    """Raises `ArasidError` unless the fit is fit to be stored. `household` has no shift of its own."""
    trials = room_trials(household, recordings)
    found = _mislabelled(trials)
    require(not found, f"{_doubts(household, recordings, found)}. Check the labels; nothing was stored")
    shift, rate = fit_shift(guests, trials), GUEST_RATE if guest_rate is None else guest_rate
    if shift > 0:
        worst = recordings[trials.recording[stranger_margins(guests, trials, rate).argmax()]]
        log.warning(
            "the threshold rises above all because %s sounds like a member. If it is not all %s, "
            "mend its label and calibrate again",
            worst.source,
            worst.talker,
        )
    before, after = (error_rates(guests, trials, rate, own) for own in (0, shift))
    return CalibrationReport(len(trials.scores), before, after, shift)
