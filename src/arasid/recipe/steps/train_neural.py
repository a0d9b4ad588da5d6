"""From embeddings of reverberant copies: a PLDA for the network, and models for each of Avila's conditions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from arasid import storage
from arasid.models.plda import Backend, PldaSettings
from arasid.recipe.data.archives import read_entry
from arasid.recipe.data.conditions import copies_for, enrolment_rooms, segment_of
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.data.room_sets import read_rooms
from arasid.recipe.data.speakers import speakers_in
from arasid.recipe.data.tables import read_table
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import EMBEDDING, load_product
from arasid.rooms.blind import RoomEstimator
from arasid.systems.multicondition import Condition, MultiConditionSystem, condition_ranges
from arasid.systems.neural import NeuralSystem
from arasid.training.conditions import Segment, calibrate


def run(
    network: Path,
    data: Path,
    vectors: Path,
    held_out: Path,
    output: Path,
    *,
    config: Path,
    opts: str = "",
    plda: bool = False,
    rooms: Path | None = None,
    rt_estimator: Path | None = None,
) -> None:
    settings, system, held = (
        read_conf(config, PldaSettings, opts),
        load_product(network, NeuralSystem),
        speakers_in(held_out),
    )
    inputs = [network, data, vectors, held_out, rooms, rt_estimator, config]
    with making("train_neural", output, inputs, [settings, plda]) as step:
        locations = read_table(vectors / f"{EMBEDDING}.scp")
        copies = [
            (u, segment_of(u, read_entry(u.id, locations[u.id], 1)[None]))
            for u in read_data_dir(data)
            if u.id in locations
        ]

        def trained_on(segments: Sequence[Segment]) -> NeuralSystem:
            if not plda:
                return system
            own = [segment for segment in segments if segment.speaker not in held]
            return replace(
                system,
                backend=Backend.train(np.vstack([s.frames for s in own]), np.array([s.speaker for s in own]), settings),
            )

        if not rooms or not rt_estimator:
            storage.save(step.output, trained_on([segment for _, segment in copies]))
            return
        by_time, conditions = enrolment_rooms(read_rooms(rooms)), []
        for name, rt60s in condition_ranges([room.rt60 for room in by_time]).items():
            segments = copies_for(name, rt60s, copies)
            calibrated = calibrate(trained_on(segments), [segment for segment in segments if segment.speaker in held])
            conditions.append(Condition(name, rt60s, {"neural": calibrated}))
        storage.save(
            step.output, MultiConditionSystem(by_time, load_product(rt_estimator, RoomEstimator), tuple(conditions))
        )
