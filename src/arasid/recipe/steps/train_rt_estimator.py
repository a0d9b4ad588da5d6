"""Trains the blind RT60 regressor and the two- and four-class classifiers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from arasid.audio.files import read_audio
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.room_sets import StoredRoom, read_rooms
from arasid.recipe.data.speakers import Cast, casts, total_seconds, training_utterances
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.rooms.blind import RoomEstimator
from arasid.storage import folders
from arasid.training.room_estimator import EstimatorSettings, examples
from arasid.util.arrays import Array

LONGEST_RT60 = 2.5


def make_examples(settings: EstimatorSettings, rooms: Sequence[StoredRoom], cast: Cast) -> tuple[Array, Array]:
    """Features (examples, features), and their RT60s in seconds."""
    given = [(room.nominal_rt60, read_audio(room.path)) for room in rooms if room.nominal_rt60 <= LONGEST_RT60]
    return examples(*cast.assemble(max(10, cast.examples // 10)), cast.examples, settings, given)


def run(
    data: Path,
    estimator: Path,
    *,
    launcher: Launcher,
    config: Path,
    opts: str = "",
    rooms: Path | None = None,
    noise: Path | None = None,
    held_out: Path | None = None,
) -> None:
    settings, utterances = read_conf(config, EstimatorSettings, opts), training_utterances(data, held_out)
    work = partial(make_examples, settings, read_rooms(rooms) if rooms else [])
    with making("train_rt_estimator", estimator, [data, rooms, noise, held_out, config], settings, launcher) as step:
        count = min(settings.num_examples, max(200, round(total_seconds(utterances) / 2)))
        features, rt60s = zip(*step.jobs.map("examples", work, casts("rt", utterances, count, noise)), strict=True)
        folders.save(step.output, RoomEstimator.fit(np.concatenate(features), np.concatenate(rt60s)))
