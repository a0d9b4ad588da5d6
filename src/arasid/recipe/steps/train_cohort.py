"""Gives a pretrained network a cohort, and the directions in which rooms and noise move one voice's embedding."""

from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from arasid import storage
from arasid.arrays import RATE, Array, unit_length
from arasid.errors import require
from arasid.models.comparison import Comparer
from arasid.recipe.data.speakers import Cast, casts, training_utterances
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_product, load_system
from arasid.rooms.noise import excerpt
from arasid.systems.neural import NeuralSystem

WINDOW = 5 * RATE
WINDOWS_A_ROOT_SECOND = 2  # so that the few who say much do not drown the many who say little
RANK, COHORT_SIZE = 30, 400


def embed_in_homes(network: Path, cast: Cast) -> tuple[Array, Array]:
    """Embeddings, and a number for the speaker of each."""
    (voices, augmenter, rng), system = cast.assemble(5 * len(cast.people), 120), load_system(network)
    rows = [
        (speaker, unit_length(heard.mean(axis=0)))
        for speaker, voice in enumerate(voices)
        for _ in range(round(WINDOWS_A_ROOT_SECOND * (len(voice) / RATE) ** 0.5))
        if len(heard := system.hear(augmenter.hear_anywhere(excerpt(voice, rng, WINDOW), rng)))
    ]
    require(rows, "the background recordings hold no speech")
    return np.stack([vector for _, vector in rows]), np.array([speaker for speaker, _ in rows])


def run(
    network: Path, data: Path, held_out: Path, system: Path, *, launcher: Launcher, noise: Path | None = None
) -> None:
    bare, groups = load_product(network, NeuralSystem), casts("cohort", training_utterances(data, held_out), 0, noise)
    with making("train_cohort", system, [network, data, held_out, noise], None, launcher) as step:
        batches = list(step.jobs.map("embed", partial(embed_in_homes, network.resolve()), groups))
        storage.save(step.output, replace(bare, comparer=Comparer.train(lambda: iter(batches), RANK, COHORT_SIZE)))
