"""Trains LDA and PLDA on i-vectors, which completes the i-vector system."""

from pathlib import Path

import numpy as np

from arasid import storage
from arasid.models.ivector import Extractor
from arasid.models.plda import Backend, PldaSettings
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.speakers import speakers_in
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_product, read_labelled_vectors
from arasid.systems.statistical import GmmSystem, IvectorSystem


def run(
    ubm: Path, extractor: Path, vectors: Path, plda: Path, *, config: Path, opts: str = "", held_out: Path | None = None
) -> None:
    settings = read_conf(config, PldaSettings, opts)
    base, matrix = load_product(ubm, GmmSystem), load_product(extractor, Extractor)
    with making("train_plda", plda, [ubm, extractor, vectors, config, held_out], settings) as step:
        rows, speakers = read_labelled_vectors(vectors, "ivector")
        kept = ~np.isin(speakers, sorted(speakers_in(held_out)))
        backend = Backend.train(rows[kept], speakers[kept], settings)
        storage.save(step.output, IvectorSystem(base.front_end, base.ubm, matrix, backend))
