"""What every `local/prepare_*` script shares. A script lists its recordings; this splits and writes them."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from arasid.errors import ArasidError, require
from arasid.files import read_text, write_text
from arasid.recipe.command import run_command
from arasid.recipe.datadir import Utterance, by_speaker, data_tables, make_id, read_data_dir, write_tables
from arasid.recipe.sources import with_durations
from arasid.recipe.speakers import sessions_of, total_seconds
from arasid.recipe.step import report_skipped

log = logging.getLogger(__name__)

Role = Literal["any", "background", "evaluation", "enroll", "test"]
ABOUT = "about.txt"
SESSION_SETS = ("test_same_session", "test_other_session")
FEWEST_FOR_OWN_BACKGROUND = 12


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    name: str
    """Tells this recording from the speaker's others."""
    role: Role = "any"
    """`any`: its speaker goes to the background or to evaluation. `evaluation`: to enrolment or to test."""
    session: str = "1"
    condition: str = "clean"
    channel: int = 0


def _utterance(recording: Recording) -> Utterance:
    name = make_id(recording.speaker, recording.name)
    return Utterance(
        name,
        make_id(recording.speaker),
        str(recording.path.absolute()),
        recording=name if recording.channel else "",  # only `segments` can name a channel
        channel=recording.channel,
        condition=recording.condition,
        session=make_id(recording.session),
    )


def _cut(utterance: Utterance, seconds: float) -> tuple[Utterance, Utterance]:
    total, recording = utterance.seconds or 0, utterance.recording or utterance.id
    first = replace(utterance, id=f"{utterance.id}-a", recording=recording, end=seconds, seconds=seconds)
    return first, replace(first, id=f"{utterance.id}-b", start=seconds, end=total, seconds=total - seconds)


def split_speaker(own: Sequence[Utterance], seconds: float) -> tuple[list[Utterance], list[Utterance], list[Utterance]]:
    """Enrolment from the longest session, the rest of that session, and the other sessions."""
    first, *others = sessions_of(own)
    if len(first) == 1 and not others:
        first = list(_cut(first[0], round(min(seconds, total_seconds(first) / 2), 2)))
        return first[:1], first[1:], []
    budget = seconds if others else min(seconds, total_seconds(first) / 2)
    count = 1
    while count < len(first) - (not others) and total_seconds(first[:count]) < budget:
        count += 1
    return first[:count], first[count:], [utterance for session in others for utterance in session]


def write_corpus(
    recordings: Iterable[Recording], data: Path, about: str, part: str = "all", enroll_seconds: float = 120
) -> None:
    listed = [recording for recording in recordings if part != "evaluation" or recording.role != "background"]
    if part == "background":
        listed = [recording for recording in listed if recording.role in ("any", "background")]
    require(listed, f"found no recordings in the layout that {Path(sys.argv[0]).name} expects; see its --help")
    names: dict[str, str] = {}
    for recording in listed:
        known = names.setdefault(make_id(recording.speaker), recording.speaker)
        require(
            known == recording.speaker,
            f"the speakers {known!r} and {recording.speaker!r} would share an id; rename one",
        )
    problems: list[str] = []
    sets: dict[str, list[Utterance]] = {role: [] for role in ("any", "background", "evaluation", "enroll", "test")}
    for recording in listed:
        sets[recording.role] += with_durations([_utterance(recording)], problems)
    report_skipped(problems, len(listed))

    undecided = list(by_speaker(sets.pop("any")).values())
    small = part == "all" and not sets["background"] and len(undecided) < FEWEST_FOR_OWN_BACKGROUND
    require(not small, "the corpus has too few speakers for a background of its own; name one with --background DIR")
    for number, own in enumerate(undecided):
        sets[part if part != "all" else "evaluation" if number % 3 == 0 else "background"] += own
    sets |= {name: [] for name in SESSION_SETS}
    for own in by_speaker(sets.pop("evaluation")).values():
        enroll, same_session, other_sessions = split_speaker(own, enroll_seconds)
        sets["enroll"] += enroll
        sets["test"] += other_sessions or same_session
        sets["test_same_session"] += same_session
        sets["test_other_session"] += other_sessions

    if part == "evaluation" and (data / "background").exists():
        sets["background"] = read_data_dir(data / "background")
    evaluated = {utterance.source for utterance in sets["enroll"] + sets["test"]}
    shared = {utterance.speaker for utterance in sets["background"] if utterance.source in evaluated}
    if part == "all":
        shared |= by_speaker(sets["background"]).keys() & by_speaker(sets["enroll"]).keys()
    require(
        not shared,
        f"{len(shared)} speakers, such as {min(shared, default='')}, are in both the background and the evaluation",
    )
    needed = {"all": ["background", "enroll", "test"], "background": ["background"], "evaluation": ["enroll", "test"]}[
        part
    ]
    for name in needed:
        require(sets[name], f"the corpus has nothing for {data / name}")
    for name in needed + [name for name in SESSION_SETS if sets[name]]:
        write_tables(data / name, data_tables(sets[name]))
        counts = len(by_speaker(sets[name])), len(sets[name]), total_seconds(sets[name]) / 60
        log.info("%s: %d speakers, %d utterances, %.0f minutes", data / name, *counts)
    if part != "background":
        write_text(data / ABOUT, f"{about}\n")


def prepare(find: Callable[[Path], Iterable[Recording]], about: str, *, stand_in: bool = False) -> None:
    """The whole command line of a preparation script. `about` heads the results.

    A `stand_in` corpus is used when none is named, so it never takes the place of one that was.
    """

    def run(
        corpus: Path,
        data: Path,
        *,
        part: Literal["all", "background", "evaluation"] = "all",
        enroll_seconds: float = 120,
    ) -> None:
        require(corpus.is_dir(), f"{corpus} is not a folder")
        if stand_in and (data / ABOUT).exists() and read_text(data / ABOUT).strip() != about:
            raise ArasidError(f"{data} holds another corpus; name it with --corpus, or choose another --work folder")
        write_corpus(find(corpus.resolve()), data, about, part, enroll_seconds)

    sys.exit(run_command(run, sys.argv[1:], sys.modules["__main__"].__doc__))
