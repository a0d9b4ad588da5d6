"""Writes i-vectors as Kaldi vector archives."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from arasid.embedders.statistics import baum_welch
from arasid.errors import ArasidError
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.models.ivector import BATCH
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.engine.step import making
from arasid.recipe.products.features import Stored, segments, stored_features
from arasid.recipe.products.models import check_product, load_vector_system
from arasid.recipe.products.vectors import IVECTOR, write_vectors
from arasid.util.arrays import Array, chunks


def extract_chunk(
    system: Path, front_end: FrontEnd, ubm: Gmm, cut: bool, stored: Sequence[Stored]
) -> list[tuple[str, str, Array]]:
    """Each utterance's or, with `cut`, each piece's key, speaker and i-vector (dimensions,)."""
    embedder = load_vector_system(system).embedder

    def parts() -> Iterator[tuple[str, str, Array]]:
        for item in stored:
            name, speaker = item.utterance.id, item.utterance.speaker
            if cut:
                yield from (
                    (f"{name}-{n:04d}", speaker, part) for n, (_, part) in enumerate(segments([item], front_end))
                )
            else:
                yield name, speaker, item.frames(front_end)

    remaining, vectors = parts(), list[tuple[str, str, Array]]()
    while batch := list(islice(remaining, BATCH)):
        names, speakers, frames = zip(*batch, strict=True)
        vectors += zip(names, speakers, embedder.from_statistics(*baum_welch(ubm, frames)), strict=True)
    return vectors


def run(system: Path, data: Path, vectors: Path, *, launcher: Launcher, cut: bool = False) -> None:
    check_product(system, 4)
    embedder = load_vector_system(system).embedder
    if not embedder.frame_model:
        raise ArasidError(f"{system} has no i-vector extractor; use steps/extract_embeddings.sh")
    stored = stored_features(data, embedder.frame_model[0])
    with making("extract_ivectors", vectors, [system, data, data / FEATURES], cut, launcher) as step:
        work = partial(extract_chunk, system.resolve(), *embedder.frame_model, cut)
        write_vectors(step, embedder, IVECTOR, step.jobs.map("extract", work, chunks(stored, 600)))
