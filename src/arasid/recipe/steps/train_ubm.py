"""Trains a diagonal UBM on a data directory's features."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import count
from operator import add
from pathlib import Path

import numpy as np

from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm, Statistics
from arasid.models.ubm_training import UbmSettings, train_ubm
from arasid.recipe.data.conf import read_conf, read_front_end
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.engine.step import making
from arasid.recipe.products.features import Stored, stored_features
from arasid.storage import folders
from arasid.systems.gmm import GmmSystem
from arasid.util.arrays import chunks, seeded

MOST_SHARDS = 32
SAMPLED_UTTERANCES = 50


def write_shard(settings: FrontEnd, share: float, task: tuple[Path, Sequence[Stored]]) -> tuple[int, ...]:
    """Keeps a random `share` of the frames, shuffled, so that any first part of a shard is a fair sample too."""
    path, stored = task
    rng = seeded("ubm", path.name)
    parts = (item.frames(settings) for item in stored)
    frames = rng.permutation(np.vstack([part[rng.random(len(part)) < share] for part in parts]))
    np.save(path, frames)
    return frames.shape


def accumulate_shard(gmm: Gmm, stride: int, path: Path) -> Statistics:
    frames = np.load(path, mmap_mode="r")
    return gmm.statistics(frames[: -(-len(frames) // stride)], second_order=True)


def run(
    data: Path,
    ubm: Path,
    *,
    launcher: Launcher,
    config: Path,
    frontend_config: Path,
    opts: str = "",
    frontend_opts: str = "",
) -> None:
    settings, front_end = read_conf(config, UbmSettings, opts), read_front_end(frontend_config, frontend_opts)
    stored = stored_features(data, front_end)
    inputs = [data, data / FEATURES, config, frontend_config]
    with making("train_ubm", ubm, inputs, [settings, front_end], launcher) as step:
        sample = [len(piece[0].frames(front_end)) for piece in chunks(stored, 1, SAMPLED_UTTERANCES)]
        share = settings.max_frames / max(1.0, float(np.mean(sample)) * len(stored))
        tasks = [(step.scratch / f"frames.{n}.npy", part) for n, part in enumerate(chunks(stored, 100, MOST_SHARDS))]
        shapes = list(step.jobs.map("frames", partial(write_shard, front_end, share), tasks))
        passes, shards = count(1), [path for path, _ in tasks]

        def accumulate(gmm: Gmm, stride: int) -> Statistics:
            work = partial(accumulate_shard, gmm, stride)
            if stride > 1:  # a pass over a sample is over before a job could start
                return reduce(add, map(work, shards))
            return reduce(add, step.jobs.map(f"accumulate.{next(passes)}", work, shards, keep=False))

        gmm = train_ubm(accumulate, sum(shape[0] for shape in shapes), shapes[0][1], settings)
        folders.save(step.output, GmmSystem(front_end, gmm, settings.relevance))
