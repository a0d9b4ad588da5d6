"""Scores held-out speakers as a household would meet them, and reports what each partial score is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from arasid import storage
from arasid.arrays import RATE, Array, chunks, seeded
from arasid.errors import require
from arasid.recipe.data.datadir import Utterance, by_speaker, read_data_dir
from arasid.recipe.data.room_sets import read_recordings
from arasid.recipe.data.speakers import joined_audio, sessions_of, total_seconds
from arasid.recipe.engine.step import Step
from arasid.recipe.report.results import count_line, eer_line
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.response import measure_rt60
from arasid.scoring.calibration import Calibration
from arasid.scoring.decision import guest_bound
from arasid.scoring.metrics import chance_right, verification_figures
from arasid.systems.base import SpeakerModel
from arasid.systems.model import Judge, Model
from arasid.training.calibration import PLACES, Trials, enrolments, trials_of

FEWEST_WITH_SESSIONS = 6
LONGEST_HOME_RT60 = 1.6
REPORTED_GUEST_RATES = (0.05, 0.03, 0.005)


@dataclass(frozen=True)
class Person:
    name: str
    enrolment: Sequence[Utterance]
    tests: Sequence[Utterance]
    is_target: bool
    """False where the tests share the enrolment's session, and so say nothing about another day."""


def held_out_people(data: Path) -> list[Person]:
    sessions = {name: sessions_of(own) for name, own in by_speaker(read_data_dir(data)).items()}
    enough = sum(len(own) > 1 for own in sessions.values()) >= FEWEST_WITH_SESSIONS
    people = []
    for name, (first, *others) in sessions.items():
        if others:
            people.append(Person(name, first, [utterance for session in others for utterance in session], True))
        elif enough or len(first) == 1:
            people.append(Person(name, first, first, False))
        else:
            people.append(Person(name, first[: len(first) // 2], first[len(first) // 2 :], True))
    require(
        any(person.is_target for person in people), f"calibration needs speakers with two or more utterances in {data}"
    )
    return people


def _enroll(folder: Path, people: Sequence[Person]) -> list[tuple[str, SpeakerModel]]:
    model, rng = storage.load(folder, Model), seeded("enrol", people[0].name)
    recordings = {p.name: recording for p in people if (recording := joined_audio(p.enrolment, 60)).any()}
    augmenter = Augmenter.draw(rng, len(people), list(recordings.values()))
    return [
        (name, model.enroll([take])) for name, audio in recordings.items() for take in enrolments(audio, augmenter, rng)
    ]


def _score(
    folder: Path,
    voices: Sequence[tuple[str, SpeakerModel]],
    rooms: Path | None,
    noise: Path | None,
    task: Sequence[tuple[Person, int]],
) -> Trials:
    judge, rng = Judge(storage.load(folder, Model), [voice for _, voice in voices]), seeded("test", task[0][0].name)
    recordings = [joined_audio(person.tests, 120) for person, _ in task]
    audible = [recording for recording in recordings if recording.any()]
    augmenter = Augmenter.draw(rng, max(10, sum(count for _, count in task) // 5), audible, read_recordings(noise))
    measured = [room for room in read_recordings(rooms) if measure_rt60(room, RATE) <= LONGEST_HOME_RT60]
    enrolled = np.array([name for name, _ in voices])
    return Trials.joined(
        [
            trials if person.is_target else trials.rows(~trials.targets)
            for (person, count), recording in zip(task, recordings, strict=True)
            if recording.any()
            for trials in trials_of(judge, enrolled, person.name, recording, count, augmenter, measured, rng)
        ]
    )


def collect_trials(step: Step, model: Path, data: Path, windows: int, rooms: Path | None, noise: Path | None) -> Trials:
    people = held_out_people(data)
    groups = chunks([people[index] for index in seeded("people").permutation(len(people))], 14)
    voices = [voice for done in step.jobs.map("enroll", partial(_enroll, model), groups) for voice in done]
    seconds = {person.name: min(120, total_seconds(person.tests)) for person in people}
    rate = min(3, windows / sum(seconds.values()))
    tasks = [[(person, max(3, round(rate * seconds[person.name]))) for person in group] for group in groups]
    return Trials.joined(list(step.jobs.map("trials", partial(_score, model, voices, rooms, noise), tasks)))


def cross_validated(trials: Trials, columns: Sequence[int]) -> Array:
    """Each talker's ratios come from a calibration that never heard that talker, as a guest or as a member."""
    talkers, ratios, parts = (
        np.unique(trials.talker[trials.targets]),
        np.empty(len(trials.talker)),
        trials.parts[:, columns],
    )
    names = np.append(talkers, np.setdiff1d(trials.talker, talkers))
    for fold in (names[start::4] for start in range(4)):
        tested = np.isin(trials.talker, fold)
        fitted = ~tested & ~np.isin(trials.enrolled, fold)
        if tested.any():
            calibration = Calibration.fit(parts[fitted], trials.qualities[fitted], trials.targets[fitted])
            ratios[tested] = calibration(parts[tested], trials.qualities[tested])
    return ratios


def home_accuracy(trials: Trials, ratios: Array) -> Array:
    """In homes of four, each person enrolled once and in full, for windows whose talker is a member."""
    _, first_rows = np.unique(trials.enrolled, return_index=True)
    full = np.isin(trials.voice, trials.voice[first_rows]) & np.isin(trials.window, trials.window[trials.targets])
    shape = -1, len(first_rows)
    return chance_right(ratios[full].reshape(shape), trials.targets[full].reshape(shape).argmax(axis=1), 4)


def _threshold_lines(trials: Trials, ratios: Array, keys: str) -> Iterator[str]:
    """What each guest rate's threshold lets through in a home of four, before any guest margin."""
    for rate in REPORTED_GUEST_RATES:
        passed = ratios > guest_bound(rate, 4)
        yield count_line(
            "MEMBER-PASSED", passed[trials.targets].sum(), trials.targets.sum(), f"{keys} guest-rate={rate}"
        )
        named = 1 - (1 - passed[~trials.targets].mean()) ** 4
        yield f"%GUEST-NAMED {100 * named:.2f} {keys} guest-rate={rate}"


def report_lines(trials: Trials, part_names: Sequence[str]) -> Iterator[str]:
    """Figures for all the parts together, for each kind of part alone, and without it."""
    if len(set(trials.talker[trials.targets])) < 2 * FEWEST_WITH_SESSIONS:
        return
    everything = list(range(trials.parts.shape[1]))
    variants = {"all": everything}
    words = {word for name in part_names for word in name.split("-")}
    for word in sorted(words):
        own = [n for n, name in enumerate(part_names) if word in name.split("-")]
        if own != everything:
            variants |= {f"only-{word}": own, f"without-{word}": [n for n in everything if n not in own]}
    for name, columns in variants.items():
        ratios = cross_validated(trials, columns)
        for place in PLACES:
            rows, keys = trials.place == place, f"parts={name} condition={place} speakers=held-out"
            right = home_accuracy(trials.rows(rows), ratios[rows])
            yield count_line("ACC", right.sum(), len(right), keys)
            yield eer_line(verification_figures(ratios[rows], trials.targets[rows]), keys)
            if name == "all":
                yield from _threshold_lines(trials.rows(rows), ratios[rows], keys)
