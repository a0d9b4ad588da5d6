"""What every `local/prepare_*` script shares. A script lists its recordings; this splits and writes them."""

import logging
import math
import os
import shutil
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from arasid.errors import ArasidError, require
from arasid.recipe.data.datadir import (
    GENERATED,
    Utterance,
    by_speaker,
    data_tables,
    make_id,
    read_data_dir,
    write_tables,
)
from arasid.recipe.data.sources import with_durations
from arasid.recipe.data.speakers import sessions_of, total_seconds
from arasid.recipe.engine.command import run_command
from arasid.recipe.engine.step import report_skipped
from arasid.util.files import read_text, write_text

log = logging.getLogger(__name__)

Role = Literal["any", "background", "evaluation", "enroll", "test"]
Part = Literal["all", "background", "evaluation"]
Sets = dict[str, list[Utterance]]
ABOUT = "about.txt"
SESSION_SETS = ("test_same_session", "test_other_session")
FEWEST_FOR_OWN_BACKGROUND = 12
TOUCHING_S = 0.001  # neighbouring segments may overlap by their rounding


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


Listed = Recording | tuple[Role, Utterance]
"""The second form keeps ids that the corpus already has."""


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
    middle, end = utterance.start + seconds, utterance.start + total
    first = replace(utterance, id=f"{utterance.id}-a", recording=recording, end=middle, seconds=seconds)
    return first, replace(first, id=f"{utterance.id}-b", start=middle, end=end, seconds=total - seconds)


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


def _by_role(listed: Iterable[Listed], unwanted: Sequence[str]) -> Sets:
    names: dict[str, str] = {}
    problems: list[str] = []
    sets: Sets = defaultdict(list)
    for item in listed:
        if isinstance(item, Recording):
            known = names.setdefault(make_id(item.speaker), item.speaker)
            require(known == item.speaker, f"the speakers {known!r} and {item.speaker!r} would share an id")
            require(item.role in get_args(Role), f"a role is one of {', '.join(get_args(Role))}; not {item.role!r}")
            item = item.role, _utterance(item)
        role, utterance = item
        if role not in unwanted:
            sets[role] += with_durations([utterance], problems)
    require(sets, f"found no recordings in the layout that {Path(sys.argv[0]).name} expects; see its --help")
    report_skipped(problems, len(problems) + sum(map(len, sets.values())))
    return sets


def _assign(sets: Sets, part: Part, enroll_seconds: float) -> None:
    """Settles the roles `any` and `evaluation`."""
    undecided = list(by_speaker(sets["any"]).values())
    small = part == "all" and not sets["background"] and len(undecided) < FEWEST_FOR_OWN_BACKGROUND
    require(not small, "the corpus has too few speakers for a background of its own; name one with --background DIR")
    for number, own in enumerate(undecided):
        sets[part if part != "all" else "evaluation" if number % 3 == 0 else "background"] += own
    for own in by_speaker(sets["evaluation"]).values():
        enroll, same_session, other_sessions = split_speaker(own, enroll_seconds)
        sets["enroll"] += enroll
        sets["test"] += other_sessions or same_session
        sets["test_same_session"] += same_session
        sets["test_other_session"] += other_sessions
    if len(by_speaker(sets["background"])) == len(sets["background"]):  # calibration needs two utterances of someone
        sets["background"] = [half for u in sets["background"] for half in _cut(u, round((u.seconds or 0) / 2, 2))]


def _overlapping(background: Sequence[Utterance], evaluation: Sequence[Utterance]) -> Iterator[Utterance]:
    """The background utterances that share any time with an evaluation one, in one channel of one recording."""
    recording = cache(lambda source: source if source.endswith("|") else os.path.realpath(source))

    def end(utterance: Utterance) -> float:
        return (math.inf if utterance.end < 0 else utterance.end) - TOUCHING_S

    starts, reach = defaultdict(list), defaultdict[tuple[str, int], list[float]](list)
    for utterance in sorted(evaluation, key=lambda utterance: utterance.start):
        place = recording(utterance.source), utterance.channel
        starts[place].append(utterance.start)
        reach[place].append(max([end(utterance), *reach[place][-1:]]))
    for utterance in background:
        place = recording(utterance.source), utterance.channel
        begun = bisect_left(starts[place], end(utterance))
        if begun and reach[place][begun - 1] > utterance.start:
            yield utterance


def _check_apart(background: Sequence[Utterance], evaluation: Sequence[Utterance], *, same_corpus: bool) -> None:
    speakers = {u.speaker for u in evaluation if same_corpus} & {u.speaker for u in background}
    if not speakers and (heard := next(_overlapping(background, evaluation), None)):
        raise ArasidError(
            f"audio of {heard.speaker} is in both the background and the evaluation: {heard.id}, in {heard.source}"
        )
    if shared := sorted(speakers):
        raise ArasidError(f"{len(shared)} speakers, such as {shared[0]}, are in both the background and the evaluation")


def write_corpus(listed: Iterable[Listed], data: Path, part: Part, enroll_seconds: float) -> None:
    unwanted = {"all": (), "background": ("evaluation", "enroll", "test"), "evaluation": ("background",)}[part]
    sets = _by_role(listed, unwanted)
    _assign(sets, part, enroll_seconds)
    if part == "evaluation" and (data / "background").exists():
        sets["background"] = read_data_dir(data / "background")
    _check_apart(sets["background"], sets["enroll"] + sets["test"], same_corpus=part == "all")
    needed = [name for name in ("background", "enroll", "test") if name not in unwanted]
    for name in needed:
        require(sets[name], f"the corpus has nothing for {data / name}")
    for name in (*needed, *(SESSION_SETS if "test" in needed else ())):
        if sets[name]:
            write_tables(data / name, data_tables(sets[name]))
            counts = len(by_speaker(sets[name])), len(sets[name]), total_seconds(sets[name]) / 60
            log.info("%s: %d speakers, %d utterances, %.0f minutes", data / name, *counts)
        elif (data / name / GENERATED).exists():  # an earlier corpus's
            shutil.rmtree(data / name)


def prepare(find: Callable[[Path], Iterable[Listed]], about: str, *, stand_in: bool = False) -> None:
    """The whole command line of a preparation script. `about` heads the results.

    A `stand_in` corpus is used when none is named, so it never takes the place of one that was.
    """

    def run(
        corpus: Path,
        data: Path,
        *,
        part: Part = "all",
        enroll_seconds: float = 120,
    ) -> None:
        require(corpus.is_dir(), f"{corpus} is not a folder")
        if stand_in and (data / ABOUT).exists() and read_text(data / ABOUT).strip() != about:
            raise ArasidError(f"{data} holds another corpus; name it with --corpus, or choose another --work folder")
        write_corpus(find(corpus.resolve()), data, part, enroll_seconds)
        if part != "background":
            write_text(data / ABOUT, f"{about}\n")

    sys.exit(run_command(run, sys.argv[1:], sys.modules["__main__"].__doc__))
