"""Trains a UBM, an extractor, a PLDA and a score calibration for each of Avila's conditions, one job a condition."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.models.ivector import ExtractorSettings
from arasid.models.ubm_training import UbmSettings
from arasid.recipe.data.conditions import copies_for, enrolment_rooms, segment_of
from arasid.recipe.data.conf import read_conf, read_front_end
from arasid.recipe.data.room_sets import read_rooms
from arasid.recipe.data.speakers import speakers_in
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.engine.step import making
from arasid.recipe.products.features import Stored, segments, stored_features
from arasid.recipe.products.models import load_product
from arasid.rooms.blind import RoomEstimator
from arasid.storage import folders
from arasid.systems.multicondition import Condition, MultiConditionSystem, condition_ranges
from arasid.training.backends import BackendSettings
from arasid.training.conditions import train_condition

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConditionSettings:
    """Avila et al.'s sizes."""

    num_gauss: int = 64
    ivector_dim: int = 50
    lda_dim: int = 35
    relevance: float = 10
    max_frames: int = 300_000
    backend: Literal["plda", "nap", "cosine"] = "plda"
    cohort_size: int = 0

    def parts(self) -> tuple[UbmSettings, ExtractorSettings, BackendSettings]:
        ubm = UbmSettings(self.num_gauss, max_frames=self.max_frames, relevance=self.relevance)
        backend = BackendSettings(self.lda_dim, backend=self.backend, cohort_size=self.cohort_size)
        return ubm, ExtractorSettings(self.ivector_dim), backend

    def __post_init__(self) -> None:
        self.parts()


def train_one(
    front_end: FrontEnd,
    settings: ConditionSettings,
    held_out: set[str],
    task: tuple[str, tuple[float, ...], Sequence[Stored]],
) -> tuple[Condition, tuple[int, ...]]:
    """The models, and the i-vector and LDA dimensions that the data supported."""
    name, rt60s, stored = task
    parts = [segment_of(utterance, frames) for utterance, frames in segments(stored, front_end)]
    training = [part for part in parts if part.speaker not in held_out]
    calibration = [part for part in parts if part.speaker in held_out] if held_out else training
    require(calibration, f"no held-out speaker has a copy in the condition {name}, so it cannot be calibrated")
    systems, dimensions = train_condition(front_end, training, calibration, *settings.parts())
    return Condition(name, rt60s, systems), dimensions


def run(
    data: Path,
    rooms: Path,
    estimator: Path,
    models: Path,
    *,
    launcher: Launcher,
    config: Path,
    frontend_config: Path,
    opts: str = "",
    frontend_opts: str = "",
    held_out: Path | None = None,
) -> None:
    settings, front_end = read_conf(config, ConditionSettings, opts), read_front_end(frontend_config, frontend_opts)
    stored, blind, responses = (
        stored_features(data, front_end),
        load_product(estimator, RoomEstimator, 7),
        read_rooms(rooms),
    )
    by_time, copies = enrolment_rooms(responses), [(item.utterance, item) for item in stored]
    ranges = condition_ranges([room.rt60 for room in by_time])
    tasks = [(name, rt60s, copies_for(name, rt60s, copies)) for name, rt60s in ranges.items()]
    tasks.sort(key=lambda task: -len(task[2]))
    inputs = [data, data / FEATURES, rooms, estimator, held_out, config, frontend_config]
    with making("train_conditions", models, inputs, [settings, front_end], launcher) as step:
        if not held_out:
            log.warning("without --held-out, scores are calibrated on the training speakers, and are overconfident")
        trained = list(
            step.jobs.map("condition", partial(train_one, front_end, settings, speakers_in(held_out)), tasks)
        )
        lda = np.min([shape for _, shape in trained], axis=0)
        if lda[0] < settings.ivector_dim or lda[1] < min(settings.lda_dim, settings.ivector_dim):
            log.warning("i-vectors and LDA are capped at %d and %d dimensions: all that the data supports", *lda)
        folders.save(step.output, MultiConditionSystem(by_time, blind, tuple(own for own, _ in trained)))
