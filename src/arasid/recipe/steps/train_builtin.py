"""Completes the built-in system: its UBM, and how supervectors and embeddings are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arasid import storage
from arasid.arrays import Array, seeded
from arasid.embedders.wideband import ConcatenatedEmbedder, SupervectorEmbedder, TdnnEmbedder
from arasid.errors import require
from arasid.frontend.wideband import gmm_frames
from arasid.models.network import Network
from arasid.models.ubm_training import UbmSettings, train_ubm_on
from arasid.recipe.data.conf import read_conf
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_product
from arasid.recipe.products.shards import read_shard, shard_files
from arasid.scoring.backends import Backend, Fused
from arasid.scoring.nap import Nap
from arasid.systems.vector import VectorSystem

UBM_EXAMPLES, FRAME_STRIDE = 6000, 4
ALL_SPEECH_S = 3600.0  # its embedders are quick, so every room hears the whole enrolment


@dataclass(frozen=True)
class BuiltinSettings:
    num_gauss: int = 512
    supervector_rank: int = 220
    network_rank: int = 160
    example_stride: int = 2
    """Every this-many-th example is used."""

    def __post_init__(self) -> None:
        UbmSettings(self.num_gauss)
        require(min(self.supervector_rank, self.network_rank, self.example_stride) >= 1, "ranks and strides start at 1")


def write_vectors(embedder: ConcatenatedEmbedder, stride: int, task: tuple[Path, Path]) -> None:
    (frames, labels), target = read_shard(task[0]), task[1]
    vectors: dict[str, Any] = {
        part.name: np.stack([part.embed_levels([levels]).astype(np.float16) for levels in frames[::stride]])
        for part in embedder.parts
    }
    np.savez(target, labels=labels[::stride], **vectors)


def read_vectors(paths: Sequence[Path], kind: str) -> Iterator[tuple[Array, Array]]:
    """Each shard's vectors (examples, dimensions) of one kind, and their labels."""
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
        embedder = ConcatenatedEmbedder((SupervectorEmbedder(ubm), TdnnEmbedder(trained)))
        paths, backends = [step.scratch / f"vectors.{n}.npz" for n in range(len(shards))], dict[str, Backend]()
        work = partial(write_vectors, embedder, settings.example_stride)
        step.jobs.map("vectors", work, list(zip(shards, paths, strict=True)))
        for part, rank in zip(embedder.parts, (settings.supervector_rank, settings.network_rank), strict=True):
            backends[part.name] = Nap.train(partial(read_vectors, paths, part.name), rank)
        storage.save(step.output, VectorSystem(embedder, Fused(backends), ALL_SPEECH_S))
