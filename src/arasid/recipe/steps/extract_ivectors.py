"""Writes i-vectors as Kaldi vector archives."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from arasid import storage
from arasid.arrays import Array, chunks
from arasid.errors import require
from arasid.models.ivector import BATCH, Extractor
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.engine.step import making
from arasid.recipe.products.features import Stored, segments, stored_features
from arasid.recipe.products.models import load_product, write_vectors
from arasid.systems.statistical import GmmSystem, stacked_statistics


@lru_cache(maxsize=1)  # a job's tasks share the extractor, and the products that it makes on first use
def _extractor(folder: Path) -> Extractor:
    return storage.load(folder, Extractor)


def extract_chunk(system: GmmSystem, folder: Path, cut: bool, stored: Sequence[Stored]) -> list[tuple[str, str, Array]]:
    extractor, front_end = _extractor(folder), system.front_end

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
        vectors += zip(names, speakers, extractor.extract(*stacked_statistics(system.ubm, frames)), strict=True)
    return vectors


def run(ubm: Path, extractor: Path, data: Path, vectors: Path, *, launcher: Launcher, cut: bool = False) -> None:
    system = load_product(ubm, GmmSystem)
    fits = load_product(extractor, Extractor).loadings.shape[:2] == system.ubm.means.shape
    require(fits, f"{extractor} was not trained on {ubm}")
    stored = stored_features(data, system.front_end)
    with making("extract_ivectors", vectors, [ubm, extractor, data, data / FEATURES], cut, launcher) as step:
        work = partial(extract_chunk, system, extractor.resolve(), cut)
        write_vectors(step.output, step.final, "ivector", step.jobs.map("extract", work, chunks(stored, 600)))
