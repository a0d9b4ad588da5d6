"""Enrols each person with a room bank, scores every test window, and gives closed-set accuracy."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from arasid.arrays import Array, chunks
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
from arasid.recipe.report.results import MARGINS, condition_groups, count_line, mean_groups, write_results
from arasid.rooms.banks import Bank
from arasid.scoring.fusion import TABLE_4, Fusion
from arasid.scoring.metrics import chance_right, margins, speaker_interval
from arasid.systems.base import EmbeddingScorer

log = logging.getLogger(__name__)

WINDOWS_AT_ONCE = 100


@lru_cache(maxsize=1)
def _scorer(folder: Path, speakers: tuple[Path, ...]) -> EmbeddingScorer:
    _scorer.cache_clear()  # or two populations' models would be held at once
    return load_system(folder).scorer(read_speakers(speakers))


def _truth(population: Population, windows: Sequence[Utterance]) -> Array:
    """Each window's talker, as a column of the population's scores."""
    return np.searchsorted(population.people, [windows[row].speaker for row in population.rows])


def score_chunk(folder: Path, fusions: Sequence[Fusion], task: tuple[tuple[Path, ...], Sequence[Reader]]) -> Array:
    """Shaped (1 + fusions, windows, people): first the unreverberated model alone. NaN where there was no speech."""
    speakers, windows = task
    scores = np.full((1 + len(fusions), len(windows), len(speakers)), np.nan, np.float32)
    for row, read in enumerate(windows):
        if len(features := read()):
            raw = _scorer(folder, speakers)(load_system(folder).embed_features(features)).mean(axis=1)
            scores[:, row] = [raw[:, 0], *(fusion(raw) for fusion in fusions)]
    return scores


def accuracy_lines(right: Array, windows: Sequence[Utterance], head: str, keys: str, intervals: bool) -> Iterator[str]:
    """`right` (windows,) is the share of homes in which each window is named rightly."""
    speakers = np.array([window.speaker.partition("@")[0] for window in windows])
    groups = condition_groups([window.condition for window in windows])
    for condition, rows in groups + [(name, np.concatenate(parts)) for name, parts in mean_groups(groups).items()]:
        low, high = speaker_interval(100 * right[rows], speakers[rows])
        interval = f"ci95={low:.1f}-{high:.1f}" if intervals else ""
        yield count_line("ACC", right[rows].sum(), len(rows), join(head, condition, keys, interval))


def _write_scores(
    folder: Path, windows: Sequence[Utterance], scored: Sequence[tuple[Population, Array]], size: int
) -> None:
    with (folder / "scores").open("w", encoding="utf-8") as file:
        for population, table in scored:
            for row, scores in zip(population.rows, table, strict=True):
                pairs = zip(population.people, scores, strict=True)
                file.writelines(
                    f"{name} {windows[row].id} {score:.6f}\n" for name, score in pairs if np.isfinite(score)
                )
    gaps, won = map(
        np.concatenate, zip(*(margins(table, _truth(p, windows), size) for p, table in scored), strict=True)
    )
    np.savez(folder / MARGINS, right=gaps[won], wrong=gaps[~won])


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
    groups = populations(list(people), windows)
    for group in groups:
        require(len(group.people) >= 2, f"identification needs two or more people, and {group.people[0]} is alone")
    inputs, stored = feature_readers(system, test, windows, embeddings)
    sources = [system, enroll, test, stored, bank_config, statistics]
    with making("identify", result, sources, [bank, group_size, all_fusions, intervals, keys], launcher) as step:
        if len(people) < group_size:
            log.warning("homes have %d people, not %d: no more are enrolled", len(people), group_size)
        fusions = TABLE_4 if all_fusions else TABLE_4[:1]
        enrol = partial(enroll_from_statistics, statistics=statistics) if statistics else enroll_people
        speakers = dict(zip(people, enrol(step, system, bank, people), strict=True))
        tasks = [
            (tuple(speakers[name] for name in group.people), [inputs[row] for row in part])
            for group in groups
            for part in chunks(group.rows, WINDOWS_AT_ONCE)
        ]
        done = step.jobs.map("score", partial(score_chunk, system.resolve(), fusions), tasks)
        tables = [np.hstack([next(done) for _ in chunks(group.rows, WINDOWS_AT_ONCE)]) for group in groups]
        if unscored := sum(int(np.isnan(table[0, :, 0]).sum()) for table in tables):
            log.warning("%d of %d windows had no speech to score, and count as wrong", unscored, len(windows))

        variants = [("none", "")] + [(bank.kind, f"fusion={f.name}" if n else "") for n, f in enumerate(fusions)]
        head, lines, right = f"system={loaded.name}", list[str](), np.zeros(len(windows))
        for number, (kind, fusion) in enumerate(variants if bank.size > 1 else variants[:1]):
            for group, table in zip(groups, tables, strict=True):
                right[group.rows] = chance_right(table[number], _truth(group, windows), group_size)
            lines += accuracy_lines(right, windows, f"{head} bank={kind}", join(fusion, keys), intervals)
        write_results(step.output, lines)
        _write_scores(
            step.output, windows, [(p, table[1]) for p, table in zip(groups, tables, strict=True)], group_size
        )
