"""Reading what earlier steps made: models, vectors and room estimates."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from arasid import storage
from arasid.arrays import Array
from arasid.errors import require
from arasid.recipe.data.archives import read_vectors, write_archive
from arasid.recipe.data.tables import read_table, write_table
from arasid.recipe.engine.stamps import check_fresh
from arasid.rooms.blind import RoomEstimate
from arasid.systems.base import System
from arasid.systems.builtin import BuiltinSystem
from arasid.systems.multicondition import MultiConditionSystem
from arasid.systems.neural import NeuralSystem
from arasid.systems.statistical import GmmSystem, IvectorSystem

T = TypeVar("T")

SYSTEM_NAMES: dict[type[System], str] = {
    GmmSystem: "gmm",
    IvectorSystem: "ivector",
    MultiConditionSystem: "multicondition",
    BuiltinSystem: "builtin",
    NeuralSystem: "neural",
}
ESTIMATES, EMBEDDING = "utt2estimate", "embedding"
STAGES = {"GmmSystem": 3, "OverlapDetector": 3, "Extractor": 4, "IvectorSystem": 5, "RoomEstimator": 7}


def check_product(folder: Path, kind: str = "") -> None:
    maker = f"stage {STAGES[kind]}" if kind in STAGES else "the earlier stage that makes it"
    require((folder / storage.DESCRIPTION).exists(), f"{folder} has no model; run {maker}")
    check_fresh(folder.resolve(), {})


def load_product(folder: Path, kind: type[T]) -> T:
    check_product(folder, kind.__name__)
    return storage.load(folder, kind)


@lru_cache(maxsize=1)  # a job's tasks share one system
def load_system(folder: Path) -> Any:
    kinds = {kind.__name__: kind for kind in SYSTEM_NAMES}
    found = storage.read_description(folder)["kind"]
    require(found in kinds, f"{folder} holds a {found}, which is not a speaker-recognition system")
    return storage.load(folder, kinds[found])


def write_vectors(output: Path, final: Path, name: str, chunks: Iterable[Sequence[tuple[str, str, Array]]]) -> None:
    """Writes `name`.ark, `name`.scp and utt2spk from chunks of key, speaker and vector. They will move to `final`."""
    speakers = {}

    def entries() -> Iterable[tuple[str, Array]]:
        for chunk in chunks:
            for key, speaker, vector in chunk:
                speakers[key] = speaker
                yield key, vector

    offsets = write_archive(output / f"{name}.ark", entries())
    write_table(output / f"{name}.scp", {key: f"{final / name}.ark:{at}" for key, at in offsets.items()})
    write_table(output / "utt2spk", speakers)


def read_labelled_vectors(folder: Path, name: str) -> tuple[Array, Array]:
    """The vectors and their speakers."""
    (keys, vectors), speakers = read_vectors(folder / f"{name}.scp"), read_table(folder / "utt2spk")
    require(speakers.keys() >= set(keys), f"{folder / 'utt2spk'} lacks some of {name}.scp's keys")
    return vectors, np.array([speakers[key] for key in keys])


def write_estimates(folder: Path, estimates: Mapping[str, RoomEstimate]) -> None:
    write_table(folder / ESTIMATES, {n: f"{e.rt60:.6f} {e.reverberant:d} {e.rt_class}" for n, e in estimates.items()})


def read_estimates(folder: Path) -> dict[str, RoomEstimate]:
    rows = ((name, *value.split()) for name, value in read_table(folder / ESTIMATES).items())
    return {name: RoomEstimate(float(rt60), wet == "1", int(kind)) for name, rt60, wet, kind in rows}
