"""Enrolling a data directory's people in parallel jobs, a file for each."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from arasid.embedders.statistics import bank_statistics
from arasid.embedders.takes import OneTake
from arasid.errors import ArasidError, require
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.sources import load_readable
from arasid.recipe.engine.stamps import digest
from arasid.recipe.engine.step import Step, report_skipped
from arasid.recipe.products.models import load_system
from arasid.rooms.banks import Bank
from arasid.storage import folders
from arasid.systems.base import SpeakerModel
from arasid.util.arrays import Array
from arasid.util.files import read_text, write_text

People = Mapping[str, Sequence[Utterance]]
Work = Callable[[list[Array]], dict[str, Array]]
SUBJECT = "subject"


def _files(folder: Path, people: People) -> list[Path]:
    return [folder / f"person.{number}.npz" for number in range(len(people))]


def _hear_person(work: Work, task: tuple[str, Sequence[Utterance], Path]) -> list[str]:
    name, utterances, path = task
    problems: list[str] = []
    recordings = [samples for _, samples in load_readable(utterances, problems)]
    try:
        np.savez(path, **work(recordings))  # type: ignore[arg-type]
    except ArasidError as error:
        raise ArasidError(" ".join([f"cannot enrol {name}: {error}.", *problems[:1]])) from None
    return problems


def hear_people(step: Step, work: Work, people: People, folder: Path) -> list[Path]:
    """For each person, a file in `folder` of what `work` makes of their recordings."""
    tasks = list(zip(people, people.values(), _files(folder, people), strict=True))
    done = step.jobs.map("enroll", partial(_hear_person, work), tasks)
    report_skipped([problem for problems in done for problem in problems], sum(map(len, people.values())))
    return _files(folder, people)


def _speaker(system: Path, bank: Bank, recordings: list[Array]) -> SpeakerModel:
    return load_system(system).enroll(recordings, bank)


def enroll_people(step: Step, system: Path, bank: Bank, people: People) -> list[Path]:
    """The file that holds each person's speaker model."""
    return hear_people(step, partial(_speaker, system.resolve(), bank), people, step.scratch)


def read_speakers(paths: Sequence[Path]) -> list[SpeakerModel]:
    return [dict(np.load(path)) for path in paths]


def _frame_model(system: Path) -> tuple[FrontEnd, Gmm]:
    if found := load_system(system.resolve()).frame_model:
        return found
    raise ArasidError(f"{system} has no UBM to gather statistics with")


def _subject(system: Path, bank: Bank, people: People) -> str:
    return digest([folders.digest_of(part) for part in (*_frame_model(system), bank)], list(people.items()))


def _statistics(system: Path, bank: Bank, recordings: list[Array]) -> dict[str, Array]:
    return bank_statistics(*_frame_model(system), OneTake(recordings), bank)


def gather_statistics(step: Step, system: Path, bank: Bank, people: People) -> None:
    write_text(step.output / SUBJECT, _subject(system, bank, people))
    hear_people(step, partial(_statistics, system.resolve(), bank), people, step.output)


def _speaker_from_statistics(system: Path, task: tuple[Path, Path]) -> None:
    np.savez(task[1], **load_system(system).enroll_statistics(**np.load(task[0])))  # type: ignore[arg-type]


def enroll_from_statistics(step: Step, system: Path, bank: Bank, people: People, statistics: Path) -> list[Path]:
    same = read_text(statistics / SUBJECT) == _subject(system, bank, people)
    require(same, f"{statistics} was gathered with another UBM, bank or enrolment")
    tasks = list(zip(_files(statistics.resolve(), people), _files(step.scratch, people), strict=True))
    step.jobs.map("enroll", partial(_speaker_from_statistics, system.resolve()), tasks)
    return _files(step.scratch, people)
