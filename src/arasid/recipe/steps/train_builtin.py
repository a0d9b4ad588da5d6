"""Completes the built-in system: how its network's embeddings are compared, and how people are enrolled."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arasid.embedders.pretrained import OwnEmbedder
from arasid.errors import require
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.room_sets import read_recordings
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_product
from arasid.recipe.products.voices import read_voices
from arasid.storage import folders
from arasid.systems.vector import VectorSystem
from arasid.training.backends import train_builtin_backend
from arasid.training.examples import Studio
from arasid.util.arrays import RATE, seeded

MOST_SPEAKERS, CLIP = 1000, 3 * RATE


@dataclass(frozen=True)
class BuiltinSettings:
    network_rank: int = 40
    voiceprint_rank: int = 60
    clips_each: int = 8
    num_rooms: int = 300
    room_seconds: float = 4
    """See `VectorSystem`."""

    def __post_init__(self) -> None:
        require(min(self.network_rank, self.voiceprint_rank) >= 1, "ranks start at 1")
        require(min(self.num_rooms, self.room_seconds) >= 1, "num-rooms and room-seconds start at 1")
        require(self.clips_each >= 2, "clips-each must be 2 or more")


def run(
    examples: Path, network: Path, system: Path, *, config: Path, opts: str = "", noise: Path | None = None
) -> None:
    settings, voices = read_conf(config, BuiltinSettings, opts), read_voices(examples)
    embedder = load_product(network, OwnEmbedder)
    with making("train_builtin", system, [examples, network, noise, config], settings) as step:
        studio, rng = Studio.draw(voices, "builtin", settings.num_rooms, read_recordings(noise)), seeded("builtin nap")
        speakers = np.repeat(rng.permutation(len(voices.speech))[:MOST_SPEAKERS], settings.clips_each)
        clips = (studio.hear([voices.say_with_pause(speaker, 1, rng, CLIP)], rng) for speaker in speakers.tolist())
        vectors = np.stack(list(map(embedder.embed_pieces, clips)))
        corpora = np.array(voices.corpora)[speakers]
        backend = train_builtin_backend(vectors, speakers, corpora, settings.network_rank, settings.voiceprint_rank)
        folders.save(step.output, VectorSystem(embedder, backend, settings.room_seconds))
