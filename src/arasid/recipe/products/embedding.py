"""Takes in a user's model as a system, and embeds a data directory with it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.datadir import Utterance, read_data_dir
from arasid.recipe.data.sources import load_readable
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making, report_skipped
from arasid.recipe.products.models import check_product, load_vector_system
from arasid.recipe.products.vectors import EMBEDDING, write_vectors
from arasid.storage import folders
from arasid.systems.model import Model
from arasid.systems.networks import read_network
from arasid.systems.shipped import SHIPPED, open_model
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import Array, chunks

Entries = list[tuple[str, str, Array]]


def model_path(source: str) -> Path:
    """Where a model that a user names would lie."""
    return SHIPPED / source if source == "builtin" else Path(source)


def import_system(source: str, system: Path) -> None:
    """`source` is a pretrained network, a model folder, or `builtin`."""
    path = model_path(source)
    local = path if path.exists() else None
    with making("import_network", system, [local], None if local else source) as step:
        if (path / folders.DESCRIPTION).exists():
            folders.save(step.output, load_vector_system(path))
        else:
            network = read_network(source)
            network.probe()  # refuses now a file that cannot be run
            folders.save(step.output, VectorSystem(network))


def import_part(name: str, source: str, product: Path, title: str, part_of: Callable[[Model], object]) -> None:
    """The step `name`, which copies one part of a model folder or of `builtin`."""
    check_product(folder := model_path(source))
    with making(name, product, [folder], None) as step:
        require(part := part_of(open_model(folder)), f"{source} has no {title}")
        folders.save(step.output, part)


def embed_chunk(system: Path, utterances: Sequence[Utterance]) -> tuple[Entries, list[str]]:
    """Each utterance's key, speaker and vector (dimensions,); and what went wrong with the others."""
    embedder, problems, vectors = load_vector_system(system).embedder, list[str](), []
    for utterance, samples in load_readable(utterances, problems):
        if len(features := embedder.features(samples)):
            vectors.append((utterance.id, utterance.speaker, embedder.vector(features)))
        else:
            problems.append(f"{utterance.id}: no speech was found in {utterance.source}")
    return vectors, problems


def embed_data(system: Path, data: Path, vectors: Path, launcher: Launcher) -> None:
    """Makes `vectors` a folder of embeddings. Memory holds one chunk of them at a time."""
    check_product(system)
    embedder, utterances, problems = load_vector_system(system).embedder, read_data_dir(data), list[str]()
    with making("extract_embeddings", vectors, [system, data], None, launcher) as step:

        def entries() -> Iterator[Entries]:
            for found, own in step.jobs.map("extract", partial(embed_chunk, system.resolve()), chunks(utterances, 100)):
                problems.extend(own)
                yield found

        write_vectors(step, embedder, EMBEDDING, entries())
        report_skipped(problems, len(utterances))
