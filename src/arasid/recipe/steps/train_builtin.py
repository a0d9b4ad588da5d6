"""Completes the built-in system: its UBM, and how supervectors and embeddings are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from arasid import storage
from arasid.arrays import Array, seeded
from arasid.errors import require
from arasid.frontend.wideband import gmm_frames
from arasid.models.comparison import Comparer
from arasid.models.gmm import Gmm
from arasid.models.network import Network
from arasid.models.ubm_training import UbmSettings, train_ubm_on
from arasid.recipe.data.conf import read_conf
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_product
from arasid.recipe.products.shards import read_shard, shard_files
from arasid.systems.builtin import KINDS, BuiltinSystem, embedding, supervector

UBM_EXAMPLES, FRAME_STRIDE = 6000, 4


@dataclass(frozen=True)
class BuiltinSettings:
    num_gauss: int = 512
    supervector_rank: int = 220
    network_rank: int = 160
    cohort_size: int = 180
    example_stride: int = 2
    """Every this-many-th example is used."""

    def __post_init__(self) -> None:
        UbmSettings(self.num_gauss)
        require(min(self.supervector_rank, self.network_rank, self.example_stride) >= 1, "ranks and strides start at 1")
        require(self.cohort_size >= 2, "cohort-size must be 2 or more")


def write_vectors(ubm: Gmm, network: Network, stride: int, task: tuple[Path, Path]) -> None:
    (frames, labels), target = read_shard(task[0]), task[1]
    supervectors = np.stack([supervector(ubm, [levels]).astype(np.float16) for levels in frames[::stride]])
    embeddings = np.stack([embedding(network, [levels]) for levels in frames[::stride]])
    np.savez(target, labels=labels[::stride], supervector=supervectors, network=embeddings)


def read_vectors(paths: Sequence[Path], kind: str) -> Iterator[tuple[Array, Array]]:
    return ((file[kind].astype(np.float32), file["labels"]) for file in map(np.load, paths))


def run(examples: Path, network: Path, system: Path, *, launcher: Launcher, config: Path, opts: str = "") -> None:
    settings, shards, trained = (
        read_conf(config, BuiltinSettings, opts),
        shard_files(examples),
        load_product(network, Network),
    )
    with making("train_builtin", system, [examples, network, config], settings, launcher) as step:
        rng, each = seeded("builtin ubm"), max(1, UBM_EXAMPLES // len(shards))
        sample = (frames[row] for frames, _ in map(read_shard, shards) for row in rng.permutation(len(frames))[:each])
        ubm = train_ubm_on(
            np.vstack([gmm_frames(levels)[::FRAME_STRIDE] for levels in sample]), UbmSettings(settings.num_gauss, 6)
        )
        paths = [step.scratch / f"vectors.{n}.npz" for n in range(len(shards))]
        step.jobs.map(
            "vectors",
            partial(write_vectors, ubm, trained, settings.example_stride),
            list(zip(shards, paths, strict=True)),
        )
        first, second = (
            Comparer.train(partial(read_vectors, paths, kind), rank, settings.cohort_size)
            for kind, rank in zip(KINDS, (settings.supervector_rank, settings.network_rank), strict=True)
        )
        storage.save(step.output, BuiltinSystem(ubm, trained, (first, second)))
