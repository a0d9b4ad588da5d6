"""Enrols each person with a room bank, scores every test window, and gives closed-set accuracy."""

import logging
import math
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import Utterance, by_speaker, read_data_dir
from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.data.populations import Population, populations
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.enrolment import enroll_from_statistics, enroll_people, read_speakers
from arasid.recipe.products.models import checked_system, load_system
from arasid.recipe.products.readers import Reader, feature_readers
from arasid.recipe.report.identification import Identification, talker_columns
from arasid.recipe.report.results import MARGINS, write_results
from arasid.rooms.banks import Bank
from arasid.scoring.fusion import TABLE_4, Fusion
from arasid.scoring.metrics import margins
from arasid.systems.base import EmbeddingScorer
from arasid.util.arrays import Array, chunks
from arasid.util.files import write_text

log = logging.getLogger(__name__)

WINDOWS_AT_ONCE = 100
Scored = Sequence[tuple[Population, Array]]


@lru_cache(maxsize=1)
def _scorer(folder: Path, speakers: tuple[Path, ...]) -> EmbeddingScorer:
    _scorer.cache_clear()  # or two populations' models would be held at once
    return load_system(folder).scorer(read_speakers(speakers))


def score_chunk(folder: Path, fusions: Sequence[Fusion], task: tuple[tuple[Path, ...], Sequence[Reader]]) -> Array:
    """Shaped (1 + fusions, windows, people): first the unreverberated model alone. NaN where there was no speech."""
    speakers, windows = task
    scores = np.full((1 + len(fusions), len(windows), len(speakers)), np.nan, np.float32)
    if heard := {row: features for row, read in enumerate(windows) if len(features := read())}:
        tables = _scorer(folder, speakers)(load_system(folder).embed_features(list(heard.values()))).mean(axis=2)
        for row, raw in zip(heard, tables, strict=True):
            scores[:, row] = [raw[:, 0], *(fusion(raw) for fusion in fusions)]
    return scores


def _write_pairs(path: Path, windows: Sequence[Utterance], scored: Scored, *, labels: bool = False) -> None:
    """Kaldi's scores file or, with `labels`, its trials. Windows without speech are in neither."""
    with path.open("w", encoding="utf-8") as file:
        for population, table in scored:
            for row, scores in zip(population.rows, table.tolist(), strict=True):
                for name, score in zip(population.people, scores, strict=True):
                    if math.isfinite(score):
                        label = "target" if name == windows[row].speaker else "nontarget"
                        file.write(f"{name} {windows[row].id} {label if labels else f'{score:.6f}'}\n")


def _write_tables(folder: Path, outcomes: Sequence[Identification], intervals: bool) -> None:
    write_results(folder, (result for own in outcomes for result in own.results(intervals=intervals)))
    for name, lines in (("per_spk", Identification.speaker_lines), ("confusion", Identification.confusion_lines)):
        write_text(folder / name, "".join(f"{line}\n" for own in outcomes for line in lines(own)))


def _write_margins(path: Path, windows: Sequence[Utterance], scored: Scored, size: int) -> None:
    each = (margins(table, talker_columns(population, windows), size) for population, table in scored)
    gaps, won = map(np.concatenate, zip(*each, strict=True))
    np.savez(path, right=gaps[won], wrong=gaps[~won])


def run(
    system: Path,
    enroll: Path,
    test: Path,
    result: Path,
    *,
    launcher: Launcher,
    bank_config: Path,
    bank_opts: str = "",
    statistics: Path | None = None,
    embeddings: Path | None = None,
    group_size: int = 4,
    all_fusions: bool = False,
    intervals: bool = False,
    keys: str = "",
) -> None:
    require(group_size >= 2, "--group-size must be 2 or more")
    parse_keys(keys)
    bank, loaded = read_conf(bank_config, Bank, bank_opts), checked_system(system)
    require(len(loaded.variants) == 1, f"{system} chooses its models by the room; use steps/verify.sh")
    people = by_speaker(read_data_dir(enroll))
    windows = [window for window in read_data_dir(test) if window.speaker in people]
    require(windows, f"nobody in {test} is enrolled in {enroll}")
    parted = populations(list(people), windows)
    for population in parted:
        require(
            len(population.people) >= 2, f"identification needs two or more people, and {population.people[0]} is alone"
        )
    inputs, stored = feature_readers(system, test, windows, embeddings)
    sources = [system, enroll, test, stored, bank_config, statistics]
    with making("identify", result, sources, [bank, group_size, all_fusions, intervals, keys], launcher) as step:
        if len(people) < group_size:
            log.warning("homes have %d people, not %d: no more are enrolled", len(people), group_size)
        fusions = TABLE_4 if all_fusions else TABLE_4[:1]
        enrol = partial(enroll_from_statistics, statistics=statistics) if statistics else enroll_people
        speakers = dict(zip(people, enrol(step, system, bank, people), strict=True))
        tasks = [
            (tuple(speakers[name] for name in population.people), [inputs[row] for row in part])
            for population in parted
            for part in chunks(population.rows, WINDOWS_AT_ONCE)
        ]
        done = step.jobs.map("score", partial(score_chunk, system.resolve(), fusions), tasks)
        tables = [np.hstack([next(done) for _ in chunks(population.rows, WINDOWS_AT_ONCE)]) for population in parted]
        if unscored := sum(int(np.isnan(table[0, :, 0]).sum()) for table in tables):
            log.warning("%d of %d windows had no speech to score, and count as wrong", unscored, len(windows))

        # The bank, the keys and the scores file of each row of a table.
        variants = [("none", "", "scores.none"), (bank.kind, "", "scores")]
        variants += [(bank.kind, f"fusion={fusion.name}", f"scores.{fusion.name}") for fusion in fusions[1:]]
        scored = [
            [(population, table[row]) for population, table in zip(parted, tables, strict=True)]
            for row in range(len(variants))
        ]
        outcomes = []
        for (kind, fusion, name), own in zip(variants, scored[: None if bank.size > 1 else 2], strict=False):
            _write_pairs(step.output / name, windows, own)
            head = f"system={loaded.name} bank={kind}"
            outcomes.append(Identification(windows, own, group_size, head, join(fusion, keys)))
        _write_tables(step.output, outcomes if bank.size > 1 else outcomes[:1], intervals)
        _write_pairs(step.output / "trials", windows, scored[1], labels=True)
        _write_margins(step.output / MARGINS, windows, scored[1], group_size)
