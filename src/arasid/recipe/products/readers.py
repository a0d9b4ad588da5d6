"""A system's features of each test utterance, from wherever they cost least."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from arasid.errors import require
from arasid.recipe.data.archives import read_entry
from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.sources import load_readable
from arasid.recipe.data.tables import read_table
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.products.features import stored_features
from arasid.recipe.products.models import load_system
from arasid.recipe.products.vectors import vector_index
from arasid.util.arrays import Array

Reader: TypeAlias = Callable[[], Array]
"""Gives an utterance's features in a job; none if it has no speech."""


def _nothing() -> Array:
    return np.zeros((0, 0), np.float32)


def _from_audio(system: Path, utterance: Utterance) -> Array:
    return next((load_system(system).features(samples) for _, samples in load_readable([utterance], [])), _nothing())


def _from_vector(key: str, location: str) -> Array:
    return read_entry(key, location, 1)[None]


def feature_readers(
    system: Path, data: Path, utterances: Sequence[Utterance], embeddings: Path | None
) -> tuple[list[Reader], Path | None]:
    """A reader for each utterance, and the product that they read: `feats.scp`, the embeddings, or none for audio."""
    loaded, found = load_system(system.resolve()), dict[str, Reader]()
    if loaded.frame_model:
        require(not embeddings, f"{system} is scored from {data / FEATURES}; leave out --embeddings")
        front_end, _ = loaded.frame_model
        found = {item.utterance.id: partial(item.frames, front_end) for item in stored_features(data, front_end)}
    elif embeddings and loaded.vectors:
        locations = read_table(vector_index(embeddings, loaded.vectors.embedder))
        require(any(u.id in locations for u in utterances), f"{embeddings} has none of the utterances in {data}")
        found = {key: partial(_from_vector, key, location) for key, location in locations.items()}
    else:
        found = {utterance.id: partial(_from_audio, system.resolve(), utterance) for utterance in utterances}
    return [found.get(u.id, _nothing) for u in utterances], data / FEATURES if loaded.frame_model else embeddings
