#!/usr/bin/env python3
"""Data directories with a `trials` list each, from whichever parts of VOiCES lie under <corpus>.

<data>/dev and <data>/eval: the 2019 challenge's, from sid_dev/ and sid_eval/ with their *trial-keys.lst and
*enroll.lst. The evaluation's files are anonymous, so it also needs VOiCES_challenge_2019_eval.SID.map.

<data>/corpus: from source-16k/ and distant-16k/ of the release or the devkit, which come with no trials. Each speaker
enrols from their first source file. Up to --tests distant recordings of their other chapters are each tried against
their own speaker and --impostors others.
"""

import logging
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from arasid.errors import require
from arasid.recipe.data.datadir import GENERATED, Utterance, by_speaker, data_tables, write_tables
from arasid.recipe.data.names import linked_files
from arasid.recipe.data.tables import read_table
from arasid.recipe.data.trials import Trials, read_trials
from arasid.recipe.engine.command import run_command
from arasid.util.arrays import seeded

log = logging.getLogger("arasid")

# The corpus's README spells src and sg in two ways each.
NAME = re.compile(
    r"Lab41-SRI-VOiCES-(?:src|scr|(?P<room>rm\d)-(?P<distractor>\w+))-(?P<speaker>sp\d+)-(?P<chapter>ch\d+)-se?g\d+"
    r"(?:-(?P<mic>mc\d+-\w+-\w+)-dg\d+)?"
)


def utterance_of(name: str, path: str) -> Utterance | None:
    """`name` is the file's stem in the corpus."""
    if not (parts := NAME.fullmatch(name)):
        return None
    speaker, keys = parts["speaker"], (f"{key}={parts[key]}" for key in ("room", "mic", "distractor"))
    key = f"{speaker}-{name.removeprefix('Lab41-SRI-VOiCES-').replace(f'-{speaker}', '')}"
    condition = " ".join(["far", *keys]) if parts["room"] else "clean"
    return Utterance(key, speaker, path, condition=condition, session=parts["chapter"])


def only(lists: Iterable[str], pattern: str) -> Path | None:
    return next((Path(path) for path in lists if re.fullmatch(pattern, PurePath(path).name)), None)


def challenge(part: str, files: Mapping[str, str], lists: list[str]) -> tuple[list[Utterance], Trials]:
    """`files` are paths by their stems. The keys name a model of the enrolment list, and a test's path."""
    keys, enrolments = only(lists, rf".*{part}.*trial-keys\.lst"), only(lists, rf"{part}-enroll\.lst")
    originals = only(lists, rf".*{part}\.SID\.map")
    require(keys, f"sid_{part} is there, but its {part}-trial-keys.lst or {part}.SID.trial-keys.lst is not")
    require(originals or part == "dev", "sid_eval is there, but VOiCES_challenge_2019_eval.SID.map is not")
    models, trials = read_table(enrolments) if enrolments else {}, read_trials(keys)
    true_stems = {PurePath(a).stem: PurePath(b).stem for a, b in (read_table(originals) if originals else {}).items()}
    stems = (PurePath(models.get(name) or name).stem for name in trials.names)
    named = [utterance_of(true_stems.get(stem, stem), files[stem]) if stem in files else None for stem in stems]
    found = np.array([utterance is not None for utterance in named])
    trials.require_found(found, found, f"sid_{part}" + " or its map" * bool(originals))
    utterances = [utterance for utterance in named if utterance]
    return utterances, replace(trials, names=[utterance.id for utterance in utterances])


def own_trials(files: Mapping[str, str], tests: int, impostors: int) -> tuple[list[Utterance], Trials]:
    utterances = [utterance for stem, path in sorted(files.items()) if (utterance := utterance_of(stem, path))]
    enrolled = {name: own[0] for name, own in by_speaker(u for u in utterances if u.condition == "clean").items()}
    far = [u for u in utterances if u.condition != "clean" and u.speaker in enrolled]
    far = [utterance for utterance in far if utterance.session != enrolled[utterance.speaker].session]
    require(len(enrolled) > 1 and far, "source-16k and distant-16k need two speakers, and two chapters of someone")
    rng, places = seeded("voices"), {name: place for place, name in enumerate(enrolled)}
    far = [far[row] for row in np.sort(rng.permutation(len(far))[:tests])]
    # Steps round the ring of speakers: none to the test's own, and a different number to each impostor.
    steps = np.array([[0, *1 + rng.permutation(len(enrolled) - 1)[:impostors]] for _ in far])
    models = (steps + np.array([[places[utterance.speaker]] for utterance in far])) % len(enrolled)
    used, tested = [*enrolled.values(), *far], len(enrolled) + np.arange(len(far)).repeat(steps.shape[1])
    return used, Trials(Path("trials"), [u.id for u in used], models.ravel(), tested, (steps == 0).ravel())


def run(corpus: Path, data: Path, *, tests: int = 20_000, impostors: int = 30) -> None:
    require(tests > 0 and impostors > 0, "--tests and --impostors must be 1 or more")
    parts: dict[str, dict[str, str]] = {"dev": {}, "eval": {}, "corpus": {}}
    for path in linked_files(corpus):
        if folder := re.search(r"/(?:sid_(dev|eval)|source-16k|distant-16k)/", path):
            parts[folder[1] or "corpus"][PurePath(path).stem] = path
    require(any(parts.values()), f"{corpus} has no audio under sid_dev, sid_eval, source-16k or distant-16k")
    lists = list(linked_files(corpus, (".lst", ".map")))
    for part, files in parts.items():
        if files:
            utterances, trials = (
                own_trials(files, tests, impostors) if part == "corpus" else challenge(part, files, lists)
            )
            write_tables(data / part, data_tables(list({utterance.id: utterance for utterance in utterances}.values())))
            trials.write_key(data / part / "trials")
            log.info("%s: %d speakers, %d trials", data / part, len(by_speaker(utterances)), len(trials))
        elif (data / part / GENERATED).exists():  # an earlier corpus's
            shutil.rmtree(data / part)


sys.exit(run_command(run, sys.argv[1:], __doc__))
