"""From stored vectors of reverberant copies: a back end and a calibration for each of Avila's conditions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.recipe.data.conditions import copies_for, enrolment_rooms, segment_of
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.data.room_sets import read_rooms
from arasid.recipe.data.speakers import speakers_in
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import check_product, load_product, load_vector_system
from arasid.recipe.products.vectors import read_labelled_vectors
from arasid.rooms.blind import RoomEstimator
from arasid.storage import folders
from arasid.systems.multicondition import Condition, MultiConditionSystem, condition_ranges
from arasid.training.backends import BackendSettings, train_backend
from arasid.training.conditions import calibrate


def run(
    system: Path,
    data: Path,
    vectors: Path,
    held_out: Path,
    rooms: Path,
    estimator: Path,
    models: Path,
    *,
    config: Path,
    opts: str = "",
) -> None:
    check_product(system)
    settings, loaded, held = read_conf(config, BackendSettings, opts), load_vector_system(system), speakers_in(held_out)
    require(not loaded.frame_model, "i-vectors get an extractor for each condition, too: use steps/train_conditions.sh")
    blind, by_time = load_product(estimator, RoomEstimator, 7), enrolment_rooms(read_rooms(rooms))
    inputs = [system, data, vectors, held_out, rooms, estimator, config]
    with making("train_condition_backends", models, inputs, settings) as step:
        stored = dict(zip(*read_labelled_vectors(vectors, loaded.embedder)[:2], strict=True))
        copies = [(u, segment_of(u, stored[u.id][None])) for u in read_data_dir(data) if u.id in stored]
        conditions = []
        for name, rt60s in condition_ranges([room.rt60 for room in by_time]).items():
            segments = copies_for(name, rt60s, copies)
            training = [segment for segment in segments if segment.speaker not in held]
            rows, speakers = np.vstack([s.features for s in training]), np.array([s.speaker for s in training])
            own = replace(loaded, backend=train_backend(loaded.backend, rows, speakers, settings))
            calibrated = calibrate(own, [segment for segment in segments if segment.speaker in held])
            conditions.append(Condition(name, rt60s, {loaded.name: calibrated}))
        folders.save(step.output, MultiConditionSystem(by_time, blind, tuple(conditions), kind=loaded.name))
