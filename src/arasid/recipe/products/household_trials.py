"""Scores held-out speakers in simulated households, a job for each."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from arasid.recipe.data.casting import HouseholdCast, household_casts
from arasid.recipe.engine.step import Step
from arasid.storage import folders
from arasid.systems.model import Model, Scorer
from arasid.training.calibration import HouseholdTrials
from arasid.training.households import SHARINGS
from arasid.util.arrays import RATE

PEOPLE, WINDOWS_EACH = 14, 9  # a home of twelve, and its guests


@lru_cache(maxsize=1)  # a job's households share it
def _model(folder: Path) -> Model:
    return folders.load(folder, Model)


def score_household(folder: Path, rooms: Path | None, noise: Path | None, cast: HouseholdCast) -> HouseholdTrials:
    model, speakers, heard = _model(folder), [], []
    for column, (_, enrolment, windows) in enumerate(cast.record(WINDOWS_EACH, rooms, noise)):
        speakers.append(model.enroll([enrolment]))
        heard += [
            (own, column, place, len(samples) / RATE) for place, samples in windows if (own := model.embed(samples))
        ]
    scorer = Scorer(model, speakers)
    rows = [(*scorer.trials(segment), *labels) for segment, *labels in heard]
    return HouseholdTrials(cast.corpus, cast.sharing, *map(np.array, zip(*rows, strict=True)))


def collect_trials(
    step: Step, model: Path, corpora: Sequence[Path], windows: int, rooms: Path | None, noise: Path | None
) -> list[HouseholdTrials]:
    """About `windows` in all, and at least one household for each corpus and sharing."""
    draws = max(1, round(windows / (len(corpora) * len(SHARINGS) * PEOPLE * WINDOWS_EACH)))
    casts = [cast for data in corpora for cast in household_casts(data, PEOPLE, draws)]
    return list(step.jobs.map("trials", partial(score_household, model, rooms, noise), casts))
