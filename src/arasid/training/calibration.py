"""Fits a calibration and a guest threshold to trials from simulated households."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.scoring.calibration import Calibration, fit_llr
from arasid.scoring.guests import GUEST_RATE, GuestThreshold, Rows, context, deviate
from arasid.scoring.room import best_margins
from arasid.util.arrays import Array, seeded

HOME_SIZES = (1, 2, 4, 12)
CHECKED_RATES = (GUEST_RATE, 0.002)
HOMES = 40
LONG_SECONDS = 2.5
NARROW_BAND_SLOPE = 4  # in a lift: after the other members' scores, and the window's length, room and noise


@dataclass(frozen=True)
class HouseholdTrials:
    """Every window of one simulated household against every person in it."""

    corpus: str
    sharing: str
    parts: Array
    """Shaped (windows, people, partial scores)."""
    qualities: Array
    """Shaped (windows, people, qualities)."""
    talker: Array
    """Each window's column. The next two also have one value a window."""
    place: Array
    seconds: Array

    @property
    def targets(self) -> Array:
        """Shaped (windows, people)."""
        return self.talker[:, None] == np.arange(self.parts.shape[1])


@dataclass(frozen=True)
class Homes:
    """A household's windows in random homes of one size. Arrays start (windows, homes)."""

    household: HouseholdTrials
    scores: Array
    qualities: Array
    own: Array
    """Which member, if any, is the talker."""

    @staticmethod
    def draw(household: HouseholdTrials, scores: Array, size: int) -> "Homes":
        """`scores` are shaped (windows, people)."""
        people = seeded("homes", size).random((HOMES, scores.shape[1])).argsort(axis=1)[:, :size]
        return Homes(household, scores[:, people], household.qualities[:, people], household.targets[:, people])

    @property
    def guest(self) -> Array:
        """Whether the talker is no member."""
        return np.logical_not(self.own.any(axis=2))

    def of_best(self, values: Array) -> Array:
        """The best member's entry of `values` (windows, homes, members, ...)."""
        windows, homes = np.indices(self.scores.shape[:2])
        return values[windows, homes, self.scores.argmax(axis=2)]


def _as_rows(tables: Iterable[Array]) -> Array:
    return np.vstack([table.reshape(-1, table.shape[-1]) for table in tables])


def fit_calibration(households: Sequence[HouseholdTrials]) -> Calibration:
    parts, qualities = (
        _as_rows(household.parts for household in households),
        _as_rows(household.qualities for household in households),
    )
    return Calibration.fit(parts, qualities, np.concatenate([household.targets.ravel() for household in households]))


def _fit_lift(homes: Sequence[Homes]) -> tuple[float, ...]:
    """What the context adds to the best score in telling a right name from a wrong one, in that score's units."""
    terms = _as_rows(
        h.of_best(np.concatenate([h.scores[..., None], context(h.scores, h.qualities)], -1)) for h in homes
    )
    weights, _ = fit_llr(terms, np.concatenate([h.of_best(h.own).ravel() for h in homes]), 1e-3)
    slopes = -weights[1:] / weights[0] if weights[0] > 0 else 0 * weights[1:]
    return (*slopes.tolist(), float(-terms[:, 1:].mean(axis=0) @ slopes))


def _fit_lifts(households: Sequence[HouseholdTrials], sizes: Sequence[int]) -> tuple[Calibration, GuestThreshold]:
    """With every level at zero."""
    calibration = fit_calibration(households)
    scores = [calibration(household.parts, household.qualities) for household in households]
    lines = [_fit_lift([Homes.draw(*pair, size) for pair in zip(households, scores, strict=True)]) for size in sizes]
    return calibration, GuestThreshold(tuple(sizes), tuple(lines), ((0.0, 0.0),) * len(sizes))


def home_sizes(households: Sequence[HouseholdTrials]) -> list[int]:
    """Those that leave a guest in every household."""
    return [size for size in HOME_SIZES if size < min(household.parts.shape[1] for household in households)]


def left_out(households: Sequence[HouseholdTrials]) -> Iterator[tuple[list[HouseholdTrials], list[HouseholdTrials]]]:
    """Each corpus's households, and the other corpora's. With one corpus, each sharing is left out instead."""
    key = "corpus" if len({household.corpus for household in households}) > 1 else "sharing"
    for name in dict.fromkeys(getattr(household, key) for household in households):
        yield (
            [own for own in households if getattr(own, key) == name],
            [own for own in households if getattr(own, key) != name],
        )


@dataclass(frozen=True)
class Outcome:
    """One household in homes of one size, under a fit that never heard it. Arrays are shaped (windows, homes)."""

    household: HouseholdTrials
    margins: Array
    """The best member's score less their lift."""
    guest: Array
    right: Array


def left_out_outcomes(households: Sequence[HouseholdTrials]) -> dict[int, list[Outcome]]:
    outcomes: dict[int, list[Outcome]] = {size: [] for size in home_sizes(households)}
    for tested, fitted in left_out(households):
        calibration, guests = _fit_lifts(fitted, list(outcomes))
        for household in tested:
            for size, own in outcomes.items():
                homes = Homes.draw(household, calibration(household.parts, household.qualities), size)
                _, margins = best_margins(guests, homes.scores, homes.qualities, GUEST_RATE)
                own.append(Outcome(household, margins, homes.guest, homes.of_best(homes.own)))
    return outcomes


def worst_level(outcomes: Sequence[Outcome], guest_rate: float) -> float:
    """What the worst corpus needs for its guests to be named at `guest_rate`, in short windows or in long ones."""
    pools: dict[tuple[str, bool], list[Array]] = {}
    for outcome in outcomes:
        for long in (False, True):
            rows = outcome.guest & ((outcome.household.seconds > LONG_SECONDS) == long)[:, None]
            pools.setdefault((outcome.household.corpus, long), []).append(outcome.margins[rows])
    margins = (np.concatenate(pool) for pool in pools.values())
    return max(0.0, *(float(np.quantile(own, 1 - guest_rate, method="higher")) for own in margins if len(own)))


def fit_levels(outcomes: dict[int, list[Outcome]]) -> Rows:
    """For each size, the line in the deviate that passes through the worst levels at `CHECKED_RATES`."""
    lines = []
    for size, own in outcomes.items():
        (near, low), (far, high) = ((deviate(rate, size), worst_level(own, rate)) for rate in CHECKED_RATES)
        slope = max((high - low) / (far - near), 1.0)  # a handful of voices has no tail to measure
        lines.append((low - slope * near, slope))
    return tuple(lines)


def wary_of_narrow_band(guests: GuestThreshold, outcomes: dict[int, list[Outcome]], rate: float) -> GuestThreshold:
    """Raises the lift of speech with no top band, until the worst corpus names guests at `rate` in such homes."""
    lifts = np.array(guests.lifts)
    for line, (size, own) in zip(lifts, outcomes.items(), strict=True):
        needed = worst_level([outcome for outcome in own if outcome.household.sharing == "band"], rate)
        line[NARROW_BAND_SLOPE] += max(0.0, needed - guests.level(GUEST_RATE, size, size))
    return replace(guests, lifts=tuple(map(tuple, lifts.tolist())))


def fit_thresholds(
    households: Sequence[HouseholdTrials], outcomes: dict[int, list[Outcome]]
) -> tuple[Calibration, GuestThreshold]:
    """Scores and lifts come from every household, and the levels from `left_out_outcomes`."""
    calibration, guests = _fit_lifts(households, list(outcomes))
    return calibration, replace(guests, levels=fit_levels(outcomes))
