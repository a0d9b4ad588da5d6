#!/usr/bin/env python3
"""A data directory from VoxCeleb 1 or 2: <speaker>/<video>/<number>.wav or .m4a, anywhere under <corpus>.

Ids are Kaldi's, such as id10270-x6uYqmx31kE-00001, and each video is a session. --only keeps just the speakers whom
that trial list names, and --without leaves them out. No audio is opened.
"""

import logging
import re
import sys
from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.datadir import Utterance, by_speaker, data_tables, write_tables
from arasid.recipe.data.names import linked_files
from arasid.recipe.data.trials import read_trials
from arasid.recipe.engine.command import run_command

log = logging.getLogger("arasid")

FILE = re.compile(r".*/(id\d{5})/([\w-]+)/(\d{5})\.\w+")
SPEAKER = re.compile(r"id\d{5}")


def speakers_in(trials: Path) -> set[str]:
    return {speaker for name in read_trials(trials).names for speaker in SPEAKER.findall(name)}


def run(corpus: Path, data: Path, *, only: Path | None = None, without: Path | None = None) -> None:
    wanted, unwanted = speakers_in(only) if only else None, speakers_in(without) if without else set()
    found: dict[str, Utterance] = {}
    for path in linked_files(corpus):
        if (parts := FILE.fullmatch(path)) and parts[1] not in unwanted and (not wanted or parts[1] in wanted):
            key = "-".join(parts.groups())
            if key not in found or path.endswith(".wav"):  # many keep a converted copy, which reads faster
                found[key] = Utterance(key, parts[1], path, session=parts[2])
    whose = f" of the speakers in {only}" if only else f" of speakers who are not in {without}" if without else ""
    require(found, f"{corpus} has no files such as id10270/x6uYqmx31kE/00001.wav{whose}")
    write_tables(data, data_tables(list(found.values())))
    log.info("%s: %d speakers, %d utterances", data, len(by_speaker(found.values())), len(found))


sys.exit(run_command(run, sys.argv[1:], __doc__))
