"""Scores trials under every system and setup, choosing each test's models by its estimated room."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from arasid.recipe.data.datadir import Utterance, by_speaker, read_data_dir
from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.data.populations import populations
from arasid.recipe.data.trials import resolve_trials
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.enrolment import enroll_people, read_speakers
from arasid.recipe.products.estimates import read_estimates
from arasid.recipe.products.models import checked_system, load_system
from arasid.recipe.products.readers import Reader, feature_readers
from arasid.recipe.report.results import Result, write_results
from arasid.recipe.report.verification import Trials, verification_results
from arasid.rooms.banks import NO_BANK
from arasid.rooms.blind import RoomEstimate
from arasid.systems.base import EmbeddingScorer, System
from arasid.systems.multicondition import true_room
from arasid.util.arrays import Array, chunks

log = logging.getLogger(__name__)

NO_SPEECH_SCORE = -100.0


@dataclass(frozen=True)
class Variant:
    kind: str
    setup: str
    oracle: bool

    @staticmethod
    def all_of(system: System, *, labelled: bool) -> list["Variant"]:
        """Where the tests' rooms are labelled, each setup that selects is also given the truth."""
        every = (Variant(*names, oracle) for names, oracle in product(system.variants, (False, True)))
        return [variant for variant in every if not variant.oracle or (labelled and variant.setup != "baseline")]

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.setup}" + ".oracle" * self.oracle


@dataclass(frozen=True)
class Test:
    utterance: Utterance
    read: Reader
    room: RoomEstimate | None
    speakers: Sequence[Path]


@lru_cache(maxsize=1)  # neighbouring chunks have the same speakers
def _scorers(folder: Path, paths: tuple[Path, ...]) -> dict[str, EmbeddingScorer]:
    systems, speakers = load_system(folder).variants, read_speakers(paths)
    return {kind: system.scorer(speakers) for (kind, setup), system in systems.items() if setup == "baseline"}


def score_chunk(folder: Path, variants: Sequence[Variant], tests: Sequence[Test]) -> Array:
    """Shaped (variants, the chunk's trials). Setups that choose the same models share their scores."""
    columns = {path: column for column, path in enumerate(sorted({path for test in tests for path in test.speakers}))}
    systems, scorers = load_system(folder).variants, _scorers(folder, tuple(columns))
    features, choosers = dict[int, Array](), dict[tuple[str, str], dict[int, list[int]]]()
    for row, test in enumerate(tests):
        if test.room and len(own := test.read()):
            features[row], rooms = own, {False: test.room, True: true_room(test.utterance.rt60)}
            for number, variant in enumerate(variants):
                condition = systems[variant.kind, variant.setup].condition_in(rooms[variant.oracle])
                choosers.setdefault((variant.kind, condition), {}).setdefault(row, []).append(number)
    table = np.full((len(variants), len(tests), len(columns)), np.nan, np.float32)
    for (kind, condition), rows in choosers.items():
        embeddings = systems[kind, "baseline"].embed_features([features[row] for row in rows], condition)
        for (row, numbers), best in zip(rows.items(), scorers[kind](embeddings).mean(axis=2).max(axis=2), strict=True):
            table[numbers, row] = best
    return np.hstack([table[:, row, [columns[path] for path in test.speakers]] for row, test in enumerate(tests)])


def _write_column(path: Path, pairs: Sequence[tuple[str, str, bool]], values: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{left} {right} {value}\n" for (left, right, _), value in zip(pairs, values, strict=True))


def run(
    models: Path,
    enroll: Path,
    test: Path,
    estimates: Path,
    result: Path,
    *,
    launcher: Launcher,
    trials: Path | None = None,
    embeddings: Path | None = None,
    intervals: bool = False,
    keys: str = "",
) -> None:
    parse_keys(keys)
    system = checked_system(models)
    people, tested = by_speaker(read_data_dir(enroll)), {u.id: u for u in read_data_dir(test)}
    if trials:
        pairs = resolve_trials(trials, people, list(tested.values()))
        people = {name: people.get(name) or [tested[name]] for name in sorted({name for name, _, _ in pairs})}
    else:
        every = list(tested.values())
        pairs = [
            (name, every[row].id, name == every[row].speaker)
            for population in populations(list(people), every)
            for row in population.rows
            for name in population.people
        ]
    readers, stored = feature_readers(models, test, list(tested.values()), embeddings)
    reader_of, inputs = dict(zip(tested, readers, strict=True)), [models, enroll, test, stored, estimates, trials]
    with making("verify", result, inputs, [intervals, keys], launcher) as step:
        speakers = dict(zip(people, enroll_people(step, models, NO_BANK, people), strict=True))
        rooms, rows_of = read_estimates(estimates), dict[str, list[int]]()
        for row, (_, name, _) in enumerate(pairs):
            rows_of.setdefault(name, []).append(row)
        names = list(rows_of)
        tests = [
            Test(tested[n], reader_of[n], rooms.get(n), [speakers[pairs[r][0]] for r in rows_of[n]]) for n in names
        ]
        variants = Variant.all_of(system, labelled=(test / "utt2rt60").exists())
        done = step.jobs.map("score", partial(score_chunk, models.resolve(), variants), chunks(tests, 200))
        scores = np.empty((len(variants), len(pairs)), np.float32)
        scores[:, [row for name in names for row in rows_of[name]]] = np.hstack(list(done))
        if unscored := int(np.isnan(scores[0]).sum()):
            log.warning("%d of %d trials had no speech to score, and are rejected", unscored, len(pairs))
        scores[np.isnan(scores)] = NO_SPEECH_SCORE
        listed = Trials(
            np.array([target for _, _, target in pairs]),
            [people[name][0].speaker for name, _, _ in pairs],
            [tested[name].speaker for _, name, _ in pairs],
            ["trials" if trials else tested[name].condition for _, name, _ in pairs],
        )
        _write_column(step.output / "trials", pairs, ("target" if own else "nontarget" for own in listed.targets))
        results = list[Result]()
        for variant, values in zip(variants, scores, strict=True):
            _write_column(step.output / f"scores.{variant.name}", pairs, (f"{own:.5f}" for own in values.tolist()))
            head, own_keys = (
                f"system={variant.kind} setup={variant.setup}",
                join("select=oracle" * variant.oracle, keys),
            )
            results += verification_results(listed, values, head, own_keys, intervals=intervals)
        write_results(step.output, results)
