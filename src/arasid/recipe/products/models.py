"""Trained models that earlier steps made."""

from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from arasid.errors import ArasidError, require
from arasid.recipe.engine.stamps import check_fresh
from arasid.storage import folders
from arasid.systems.base import System
from arasid.systems.model import Model
from arasid.systems.shipped import MeasuredNetwork, open_model
from arasid.systems.vector import VectorSystem

T = TypeVar("T")


def check_product(folder: Path, stage: int | None = None) -> None:
    """`stage` is the one of `run.sh` that makes it."""
    maker = "the earlier stage that makes it" if stage is None else f"stage {stage}"
    require((folder / folders.DESCRIPTION).exists(), f"{folder} has no model; run {maker}")
    check_fresh(folder.resolve(), {})


def load_product(folder: Path, kind: type[T], stage: int | None = None) -> T:
    check_product(folder, stage)
    return folders.load(folder, kind)


@lru_cache(maxsize=1)  # a job's tasks share one system
def load_system(folder: Path) -> System:
    """A step's system, or that of an exported or shipped model."""
    return folders.load(folder, System) if folders.holds(folder, System) else open_model(folder).system


def checked_system(folder: Path, stage: int | None = None) -> System:
    check_product(folder, stage)
    return load_system(folder.resolve())


def load_vector_system(folder: Path) -> VectorSystem:
    system = load_system(folder.resolve())
    if system.vectors is system:
        return system.vectors
    raise ArasidError(f"{folder} is not one embedder and one back end; try exp/plda, or a network")


def exported_model(folder: Path, network: Path | None) -> Model:
    """What `export_model` wrote. One that ships without its weights needs the `network` that `import_network` made."""
    if not folders.holds(folder, MeasuredNetwork):
        return folders.load(folder, Model)
    if not network:
        raise ArasidError(f"{folder} holds no weights; give them with --network")
    return folders.load(folder, MeasuredNetwork).model(load_vector_system(network).embedder)
