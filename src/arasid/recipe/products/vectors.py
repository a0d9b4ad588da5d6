"""Folders of i-vectors or embeddings: an archive, its index, and utt2spk."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from arasid.embedders.base import Embedder
from arasid.errors import require
from arasid.recipe.data.archives import read_vectors, write_archive
from arasid.recipe.data.tables import read_table, write_table
from arasid.recipe.engine.step import Step
from arasid.storage import folders
from arasid.util.arrays import Array
from arasid.util.files import read_text, write_text

IVECTOR, EMBEDDING = "ivector", "embedding"
MAKER = "embedder"


def write_vectors(
    step: Step, embedder: Embedder, name: str, chunks: Iterable[Sequence[tuple[str, str, Array]]]
) -> None:
    """Writes `name`.ark, `name`.scp and utt2spk from chunks of key, speaker and vector."""
    speakers = {}

    def entries() -> Iterable[tuple[str, Array]]:
        for chunk in chunks:
            for key, speaker, vector in chunk:
                speakers[key] = speaker
                yield key, vector

    offsets = write_archive(step.output / f"{name}.ark", entries())
    write_table(step.output / f"{name}.scp", {key: f"{step.final / name}.ark:{at}" for key, at in offsets.items()})
    write_table(step.output / "utt2spk", speakers)
    write_text(step.output / MAKER, folders.digest_of(embedder))


def vector_index(folder: Path, embedder: Embedder) -> Path:
    """The folder's scp file, whose vectors must be `embedder`'s unless they were made elsewhere."""
    found = [path for name in (IVECTOR, EMBEDDING) if (path := folder / f"{name}.scp").is_file()]
    require(found, f"{folder} has no {IVECTOR}.scp or {EMBEDDING}.scp; run steps/extract_embeddings.sh")
    same = not (folder / MAKER).exists() or read_text(folder / MAKER) == folders.digest_of(embedder)
    require(same, f"{folder} was extracted with another embedder than this system's")
    return found[0]


def read_labelled_vectors(folder: Path, embedder: Embedder) -> tuple[list[str], Array, Array]:
    """The keys, the vectors (keys, dimensions), and their speakers (keys,)."""
    index = vector_index(folder, embedder)
    (keys, vectors), speakers = read_vectors(index), read_table(folder / "utt2spk")
    require(speakers.keys() >= set(keys), f"{folder / 'utt2spk'} lacks some of {index.name}'s keys")
    return keys, vectors, np.array([speakers[key] for key in keys])
