"""Writes a vector for each utterance, by any system's embedder, as Kaldi archives."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from arasid.arrays import Array, chunks
from arasid.recipe.data.datadir import Utterance, read_data_dir
from arasid.recipe.data.sources import load_readable
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making, report_skipped
from arasid.recipe.products.models import check_product, load_vector_system
from arasid.recipe.products.vectors import EMBEDDING, write_vectors


def extract_chunk(system: Path, utterances: Sequence[Utterance]) -> tuple[list[tuple[str, str, Array]], list[str]]:
    """Each utterance's key, speaker and vector (dimensions,); and what went wrong with the others."""
    embedder, problems, vectors = load_vector_system(system).embedder, list[str](), []
    for utterance, samples in load_readable(utterances, problems):
        if len(features := embedder.features(samples)):
            vectors.append((utterance.id, utterance.speaker, embedder.vector(features)))
        else:
            problems.append(f"{utterance.id}: no speech was found in {utterance.source}")
    return vectors, problems


def run(system: Path, data: Path, vectors: Path, *, launcher: Launcher) -> None:
    check_product(system)
    embedder, utterances = load_vector_system(system).embedder, read_data_dir(data)
    with making("extract_embeddings", vectors, [system, data], None, launcher) as step:
        done = list(step.jobs.map("extract", partial(extract_chunk, system.resolve()), chunks(utterances, 100)))
        report_skipped([problem for _, problems in done for problem in problems], len(utterances))
        write_vectors(step, embedder, EMBEDDING, (chunk for chunk, _ in done))
