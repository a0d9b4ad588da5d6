"""Gives a system's embedder a back end, trained on its stored vectors: LDA and PLDA, NAP or cosine, and AS-norm."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.speakers import speakers_in
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import check_product, load_vector_system
from arasid.recipe.products.vectors import read_labelled_vectors
from arasid.storage import folders
from arasid.training.backends import BackendSettings, train_backend


def run(
    system: Path, vectors: Path, output: Path, *, config: Path, opts: str = "", held_out: Path | None = None
) -> None:
    check_product(system)
    settings, loaded = read_conf(config, BackendSettings, opts), load_vector_system(system)
    with making("train_backend", output, [system, vectors, config, held_out], settings) as step:
        _, rows, speakers = read_labelled_vectors(vectors, loaded.embedder)
        kept = ~np.isin(speakers, sorted(speakers_in(held_out)))
        folders.save(
            step.output, replace(loaded, backend=train_backend(loaded.backend, rows[kept], speakers[kept], settings))
        )
