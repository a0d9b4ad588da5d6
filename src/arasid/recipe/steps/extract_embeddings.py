"""Writes a vector for each utterance, by any system's embedder, as Kaldi archives."""

from pathlib import Path

from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.products.embedding import embed_data


def run(system: Path, data: Path, vectors: Path, *, launcher: Launcher) -> None:
    embed_data(system, data, vectors, launcher)
