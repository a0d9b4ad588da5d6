"""The built-in system's training examples on disk, a few speakers to a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arasid.arrays import Array
from arasid.errors import require

SHARDS = "shards"


def write_shard(folder: Path, name: str, examples: Sequence[tuple[str, Array]]) -> None:
    """Takes each example's label and frames."""
    (folder / SHARDS).mkdir(exist_ok=True)
    np.save(folder / SHARDS / f"{name}.frames.npy", np.stack([frames for _, frames in examples]))
    np.save(folder / SHARDS / f"{name}.labels.npy", np.array([label for label, _ in examples]))


def shard_files(folder: Path) -> Sequence[Path]:
    files = sorted(folder.resolve().glob(f"{SHARDS}/*.frames.npy"))
    require(files, f"{folder} has no examples; run steps/make_examples.sh")
    return files


def read_shard(path: Path) -> tuple[Array, Array]:
    """The examples, mapped and not read, and a label for each that no other shard uses."""
    return np.load(path, mmap_mode="r"), np.load(path.with_name(path.name.replace("frames", "labels")))
