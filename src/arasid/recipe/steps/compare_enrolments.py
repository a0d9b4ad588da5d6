"""Scores each way of enrolling for a room with each back end, on the same tests. Nothing is embedded twice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from arasid.embedders.base import Embedder
from arasid.errors import require
from arasid.recipe.data.conditions import enrolment_rooms
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import Utterance, by_speaker, read_data_dir
from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.data.populations import populations
from arasid.recipe.data.room_sets import read_rooms
from arasid.recipe.data.trials import Trials
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.enrolment import hear_people, read_speakers
from arasid.recipe.products.estimates import read_estimates
from arasid.recipe.products.models import check_product, load_vector_system
from arasid.recipe.products.vectors import read_labelled_vectors
from arasid.recipe.report import verification
from arasid.recipe.report.identification import Identification
from arasid.recipe.report.results import Result, write_results
from arasid.rooms.banks import Bank
from arasid.rooms.response import rt_name
from arasid.scoring.backends import Backend
from arasid.storage import folders
from arasid.systems.multicondition import Calibrated, MultiConditionSystem, Room, Setup, select, true_room
from arasid.training.enrolments import BANK, BANK_MEAN, CLEAN, HOME, enrolment_scores, enrolment_vectors
from arasid.util.arrays import Array

MATCHED: Setup = "rt-matched"
HOME_SIZE = 4


def embed_person(
    system: Path, bank: Bank, rooms: Sequence[Room], room_seconds: float, recordings: list[Array]
) -> dict[str, Array]:
    return enrolment_vectors(load_vector_system(system).embedder, bank, rooms, room_seconds, recordings)


def _backends(folder: Path, embedder: Embedder, rooms: Sequence[str]) -> dict[str, tuple[Backend, float, float]]:
    """For each room: a back end, and the slope and offset that put its scores on one scale with the others'."""
    check_product(folder)
    if folders.holds(folder, MultiConditionSystem):
        matched = folders.load(folder, MultiConditionSystem)
        lines = {condition.name: condition.systems[matched.kind] for condition in matched.conditions}
    else:
        lines = dict.fromkeys(rooms, Calibrated(load_vector_system(folder), 1, 0))
    require(lines.keys() >= set(rooms), f"{folder} was trained for other reverberation times")
    first = lines[CLEAN].system.vectors
    require(
        first and folders.digest_of(first.embedder) == folders.digest_of(embedder), f"{folder} has another embedder"
    )
    return {
        room: (own.backend, line.slope, line.offset) for room, line in lines.items() if (own := line.system.vectors)
    }


class Experiment:
    """Everyone against every test of their population. `vectors` are the tests', shaped (tests, dimensions)."""

    def __init__(
        self, people: Mapping[str, dict[str, Array]], tests: Sequence[Utterance], vectors: Array, folder: Path
    ) -> None:
        self._people, self._tests, self._vectors, self._folder = people, tests, vectors, folder
        self._populations = populations(list(people), tests)
        pairs = [
            (name, row) for population in self._populations for row, name in product(population.rows, population.people)
        ]
        places, targets = (
            {name: n for n, name in enumerate(people)},
            np.array([tests[r].speaker == n for n, r in pairs]),
        )
        enrolled, tested = np.array([(places[name], len(places) + row) for name, row in pairs]).T
        self._listed = Trials(folder / "trials", [*people, *(test.id for test in tests)], enrolled, tested, targets)
        self._listed.write_key(folder / "trials")
        described = ((name, tests[row].speaker, tests[row].condition) for name, row in pairs)
        self._trials = verification.Trials(targets, *zip(*described, strict=True))

    def scores(self, backends: Mapping[str, tuple[Backend, float, float]], way: str, rooms: Array) -> list[Array]:
        """For each population, (its tests, its people). `rooms` (tests,) names the room chosen for each test."""
        tables = [np.empty((len(population.rows), len(population.people))) for population in self._populations]
        for population, table in zip(self._populations, tables, strict=True):
            people, vectors = [self._people[name] for name in population.people], self._vectors[population.rows]
            for room in np.unique(chosen := rooms[population.rows]):
                (backend, slope, offset), rows = backends[room], chosen == room
                raw = enrolment_scores(backend, people, room if way == MATCHED else way, vectors[rows])
                table[rows] = slope * raw + offset
        return tables

    def results(self, tables: Sequence[Array], name: str, head: str, keys: str) -> Iterator[Result]:
        """Also writes `scores.<name>`."""
        scores = np.concatenate([table.ravel() for table in tables])
        self._listed.write(self._folder / f"scores.{name}", scores)
        for result in verification.verification_results(self._trials, scores, head, keys, intervals=True):
            yield replace(result, curve=None)  # they would fill a hundred plots
        scored = list(zip(self._populations, tables, strict=True))
        yield from Identification(self._tests, scored, HOME_SIZE, head, keys).results(intervals=True)


def run(
    system: Path,
    rooms: Path,
    enroll: Path,
    test: Path,
    embeddings: Path,
    estimates: Path,
    result: Path,
    backends: list[Path],
    *,
    launcher: Launcher,
    bank_config: Path,
    bank_opts: str = "",
    room_seconds: float = 4,
    keys: str = "",
) -> None:
    parse_keys(keys)
    check_product(system)
    require(room_seconds > 0, "--room-seconds must be above 0")
    names = [folder.resolve().name for folder in backends]
    require(len(set(names)) == len(names), "back ends are named by their folders, and two of those are alike")
    bank, embedder = read_conf(bank_config, Bank, bank_opts), load_vector_system(system).embedder
    require(bank.size > 1, "the bank has no copies")
    people, by_time = by_speaker(read_data_dir(enroll)), enrolment_rooms(read_rooms(rooms))
    rt60s = [room.rt60 for room in by_time]
    scorers = [_backends(folder, embedder, [CLEAN, *map(rt_name, rt60s)]) for folder in backends]
    inputs = [system, rooms, enroll, test, embeddings, estimates, bank_config, *backends]
    with making("compare_enrolments", result, inputs, [bank, room_seconds, keys, names], launcher) as step:
        stored, found = (
            dict(zip(*read_labelled_vectors(embeddings, embedder)[:2], strict=True)),
            read_estimates(estimates),
        )
        tests = [u for u in read_data_dir(test) if u.speaker in people and u.id in stored and u.id in found]
        require(tests, f"nobody in {enroll} has a test of {test} in both {embeddings} and {estimates}")
        work = partial(embed_person, system.resolve(), bank, by_time, room_seconds)
        enrolled = dict(zip(people, read_speakers(hear_people(step, work, people, step.scratch)), strict=True))
        experiment = Experiment(enrolled, tests, np.stack([stored[u.id] for u in tests]), step.output)
        estimated = np.array([select(MATCHED, found[u.id], rt60s) for u in tests])
        true = np.array([select(MATCHED, true_room(u.rt60), rt60s) for u in tests])
        ways = {"none": CLEAN, bank.kind: BANK, f"{bank.kind}-mean": BANK_MEAN, HOME: HOME, MATCHED: MATCHED}
        arms = [(name, way, estimated, "") for name, way in ways.items()]
        arms += [(MATCHED, MATCHED, true, "oracle")] * (test / "utt2rt60").exists()
        results = list[Result]()
        for (backend, scorer), (name, way, chosen, choice) in product(zip(names, scorers, strict=True), arms):
            head, own = (
                f"system={embedder.name} bank={name} backend={backend}",
                join(choice and f"select={choice}", keys),
            )
            tables = experiment.scores(scorer, way, chosen)
            results += experiment.results(tables, f"{name}.{backend}.{choice}".rstrip("."), head, own)
        write_results(step.output, results)
