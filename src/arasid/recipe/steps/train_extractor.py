"""Trains the total-variability matrix by EM. The result is a system that compares i-vectors by cosine."""

import logging
from collections.abc import Sequence
from functools import partial, reduce
from itertools import islice
from operator import iadd
from pathlib import Path

import numpy as np

from arasid.embedders.ivector import IvectorEmbedder
from arasid.embedders.statistics import baum_welch
from arasid.models.ivector import BATCH, Extractor, ExtractorSettings, ExtractorSums
from arasid.recipe.data.conf import read_conf
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.engine.step import making
from arasid.recipe.products.features import Stored, segments, stored_features
from arasid.recipe.products.models import load_product
from arasid.storage import folders
from arasid.systems.gmm import GmmSystem
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import chunks

log = logging.getLogger(__name__)

MOST_SHARDS = 16  # each shard's sums are Gaussians x rank²/2 floats, so their number must not grow with the corpus


def write_statistics(system: GmmSystem, task: tuple[Path, Sequence[Stored]]) -> list[tuple[Path, int]]:
    """Baum-Welch statistics on disk, a batch to a file, so that memory does not grow with the corpus."""
    stem, stored = task
    parts, batches = (frames for _, frames in segments(stored, system.front_end)), list[tuple[Path, int]]()
    while batch := list(islice(parts, BATCH)):
        counts, centred = baum_welch(system.ubm, batch)
        batches.append((stem.with_name(f"{stem.name}.{len(batches)}.npz"), len(batch)))
        np.savez(batches[-1][0], counts=counts, centred=centred)
    return batches


def accumulate(loadings: Path, batches: Sequence[Path]) -> ExtractorSums:
    return Extractor(np.load(loadings)).accumulate((file["counts"], file["centred"]) for file in map(np.load, batches))


def run(ubm: Path, data: Path, extractor: Path, *, launcher: Launcher, config: Path, opts: str = "") -> None:
    settings, system = read_conf(config, ExtractorSettings, opts), load_product(ubm, GmmSystem, 3)
    stored = stored_features(data, system.front_end)
    with making("train_extractor", extractor, [ubm, data, data / FEATURES, config], settings, launcher) as step:
        tasks = [(step.scratch / f"statistics.{n}", part) for n, part in enumerate(chunks(stored, 300))]
        batches = [b for done in step.jobs.map("statistics", partial(write_statistics, system), tasks) for b in done]
        model = Extractor.random(system.ubm.means.shape, settings, sum(size for _, size in batches))
        files, current = [path for path, _ in batches], step.scratch / "loadings.npy"
        shards = chunks(files, -(-len(files) // (2 * -(-len(files) // 64))), MOST_SHARDS)
        for number in range(1, settings.num_iters + 1):
            np.save(current, model.loadings)
            sums = reduce(iadd, step.jobs.map(f"accumulate.{number}", partial(accumulate, current), shards, keep=False))
            model = model.maximise(sums)
            log.info(
                "pass %d of %d: objective %.3f a segment", number, settings.num_iters, sums.objective / sums.utterances
            )
        folders.save(step.output, VectorSystem(IvectorEmbedder(system.front_end, system.ubm, model)))
