"""Trains a UBM, an extractor, a PLDA and a score calibration for each of Avila's conditions, one job a condition."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from arasid import storage
from arasid.arrays import Array, seeded
from arasid.audio.files import read_audio
from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.models.ivector import ExtractorSettings
from arasid.models.plda import PldaSettings
from arasid.models.ubm_training import UbmSettings
from arasid.recipe.conf import read_conf, read_front_end
from arasid.recipe.datadir import Utterance
from arasid.recipe.features import Stored, segments, stored_features
from arasid.recipe.jobs import Launcher
from arasid.recipe.products import load_product
from arasid.recipe.room_sets import StoredRoom, read_rooms
from arasid.recipe.speakers import speakers_in
from arasid.recipe.stamps import FEATURES
from arasid.recipe.step import making
from arasid.rooms.blind import RoomEstimator
from arasid.systems.multicondition import Condition, MultiConditionSystem, Room, condition_ranges, rt_name
from arasid.training.conditions import Segment, train_condition

log = logging.getLogger(__name__)

T = TypeVar("T")
MOST_COPIES = 3  # of each utterance, in a condition that spans several reverberation times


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


def enrolment_rooms(responses: Sequence[StoredRoom]) -> tuple[Room, ...]:
    rt60s = sorted({room.nominal_rt60 for room in responses} - {0.0})
    return tuple(Room(t, tuple(read_audio(r.path) for r in responses if r.nominal_rt60 == t)) for t in rt60s)


def copies_for(name: str, rt60s: Sequence[float], copies: Sequence[tuple[Utterance, T]]) -> list[T]:
    labels, share = {rt_name(rt60) for rt60 in rt60s}, MOST_COPIES / len(rt60s)
    own = [item for u, item in copies if u.condition.split()[0] in labels and seeded(u.id).random() < share]
    require(own, f"there are no copies for the condition {name}; make them in the same rooms")
    return own


def segment_of(copy: Utterance, frames: Array) -> Segment:
    return Segment(copy.speaker, copy.session, copy.id.rpartition("-")[0], frames)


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
