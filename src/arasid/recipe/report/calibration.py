"""What a calibration does for people whom it never heard, and what each partial score is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from arasid.recipe.report.results import count_line, eer_line
from arasid.scoring.guests import GUEST_RATE, GuestThreshold
from arasid.scoring.metrics import chance_right, verification_figures
from arasid.training.calibration import (
    CHECKED_RATES,
    LONG_SECONDS,
    HouseholdTrials,
    Outcome,
    fit_calibration,
    left_out,
)
from arasid.training.households import PLACES

USUAL_SIZE = 4


def _naming_lines(outcomes: Sequence[Outcome], level: float, keys: str) -> Iterator[str]:
    for windows, long in (("long", True), ("short", False)):
        margins, guest, right = (
            np.vstack([getattr(own, name)[(own.household.seconds > LONG_SECONDS) == long] for own in outcomes])
            for name in ("margins", "guest", "right")
        )
        named = margins > level
        yield count_line("MEMBER-NAMED", (named & right).sum(), (~guest).sum(), f"{keys} windows={windows}")
        yield count_line("GUEST-NAMED", (named & guest).sum(), guest.sum(), f"{keys} windows={windows}")


def threshold_lines(outcomes: dict[int, list[Outcome]], guests: GuestThreshold, system: str) -> Iterator[str]:
    """By corpus for each size of home and rate, and by sharing for the usual ones."""
    for (size, own), rate in product(outcomes.items(), CHECKED_RATES):
        for key in ("corpus", "sharing") if (size, rate) == (USUAL_SIZE, GUEST_RATE) else ("corpus",):
            for name in dict.fromkeys(getattr(outcome.household, key) for outcome in own):
                chosen = [outcome for outcome in own if getattr(outcome.household, key) == name]
                keys = f"system={system} condition=pooled {key}={name} members={size} guest-rate={rate}"
                yield from _naming_lines(chosen, guests.level(rate, size, size), keys)


def part_lines(households: Sequence[HouseholdTrials], part_names: Sequence[str], system: str) -> Iterator[str]:
    """Figures for all the parts together, and without each kind of part."""
    everything = list(range(households[0].parts.shape[2]))
    variants = {"all": everything}
    for word in sorted({word for name in part_names for word in name.split("-")}):
        if len(part_names) == len(everything) and (
            rest := [n for n in everything if word not in part_names[n].split("-")]
        ):
            variants[f"without-{word}"] = rest
    for name, columns in variants.items():
        scored = []
        for tested, fitted in left_out(
            [replace(household, parts=household.parts[..., columns]) for household in households]
        ):
            calibration = fit_calibration(fitted)
            scored += [(household, calibration(household.parts, household.qualities)) for household in tested]
        for place in PLACES:
            own = [
                (household, scores[rows], rows) for household, scores in scored for rows in [household.place == place]
            ]
            right = np.concatenate([chance_right(scores, w.talker[rows], USUAL_SIZE) for w, scores, rows in own])
            ratios = np.concatenate([scores.ravel() for _, scores, _ in own])
            targets = np.concatenate([household.targets[rows].ravel() for household, _, rows in own])
            keys = f"system={system} parts={name} condition={place} speakers=held-out"
            yield count_line("ACC", right.sum(), len(right), keys)
            yield eer_line(verification_figures(ratios, targets), keys)
