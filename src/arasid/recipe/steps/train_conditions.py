"""Trains a UBM, an extractor, a PLDA and a score calibration for each of Avila's conditions, one job a condition."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from arasid import storage
from arasid.frontend.settings import FrontEnd
from arasid.models.ivector import ExtractorSettings
from arasid.models.plda import PldaSettings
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
from arasid.systems.multicondition import Condition, MultiConditionSystem, condition_ranges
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

    def parts(self) -> tuple[UbmSettings, ExtractorSettings, PldaSettings]:
        ubm = UbmSettings(self.num_gauss, max_frames=self.max_frames, relevance=self.relevance)
        return ubm, ExtractorSettings(self.ivector_dim), PldaSettings(self.lda_dim)

    def __post_init__(self) -> None:
        self.parts()


def train_one(
    front_end: FrontEnd,
    settings: ConditionSettings,
    held_out: set[str],
    task: tuple[str, tuple[float, ...], Sequence[Stored]],
) -> Condition:
    name, rt60s, stored = task
    parts = [segment_of(utterance, frames) for utterance, frames in segments(stored, front_end)]
    training = [part for part in parts if part.speaker not in held_out]
    calibration = [part for part in parts if part.speaker in held_out] or training
    return Condition(name, rt60s, train_condition(front_end, training, calibration, *settings.parts()))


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
    held_out: Path | None = None,
) -> None:
    settings, front_end = read_conf(config, ConditionSettings, opts), read_front_end(frontend_config)
    stored, blind, responses = (
        stored_features(data, front_end),
        load_product(estimator, RoomEstimator),
        read_rooms(rooms),
    )
    by_time, copies = enrolment_rooms(responses), [(item.utterance, item) for item in stored]
    ranges = condition_ranges([room.rt60 for room in by_time])
    tasks = [(name, rt60s, copies_for(name, rt60s, copies)) for name, rt60s in ranges.items()]
    tasks.sort(key=lambda task: -len(task[2]))
    inputs = [data, data / FEATURES, rooms, estimator, held_out, config, frontend_config]
    with making("train_conditions", models, inputs, [settings, front_end], launcher) as step:
        conditions = tuple(
            step.jobs.map("condition", partial(train_one, front_end, settings, speakers_in(held_out)), tasks)
        )
        lda = np.min([c.systems["ivector"].system.backend.lda.shape for c in conditions], axis=0)  # type: ignore[union-attr]
        if tuple(lda) != (settings.ivector_dim, settings.lda_dim):
            log.warning("i-vectors and LDA are capped at %d and %d dimensions: all that the data supports", *lda)
        storage.save(step.output, MultiConditionSystem(by_time, blind, conditions))
