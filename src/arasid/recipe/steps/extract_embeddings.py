"""Writes a pretrained network's embeddings as Kaldi vector archives."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from arasid.arrays import Array, chunks, unit_length
from arasid.recipe.data.datadir import Utterance, read_data_dir
from arasid.recipe.data.sources import load_readable
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making, report_skipped
from arasid.recipe.products.models import EMBEDDING, load_product, load_system, write_vectors
from arasid.systems.neural import NeuralSystem


def extract_chunk(system: Path, utterances: Sequence[Utterance]) -> tuple[list[tuple[str, str, Array]], list[str]]:
    problems: list[str] = []
    vectors = []
    for utterance, samples in load_readable(utterances, problems):
        if len(heard := load_system(system).hear(samples)):
            vectors.append((utterance.id, utterance.speaker, unit_length(heard.mean(axis=0))))
        else:
            problems.append(f"{utterance.id}: no speech was found in {utterance.source}")
    return vectors, problems


def run(system: Path, data: Path, vectors: Path, *, launcher: Launcher) -> None:
    load_product(system, NeuralSystem)
    utterances = read_data_dir(data)
    with making("extract_embeddings", vectors, [system, data], None, launcher) as step:
        done = list(step.jobs.map("extract", partial(extract_chunk, system.resolve()), chunks(utterances, 100)))
        report_skipped([problem for _, problems in done for problem in problems], len(utterances))
        write_vectors(step.output, step.final, EMBEDDING, (chunk for chunk, _ in done))
