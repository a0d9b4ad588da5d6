#!/usr/bin/env python3
"""Berlin EmoDB: files such as 03a01Fa.wav (speaker, text, mood, take) anywhere under <corpus>.

Each person has only a few neutral takes, so one text is held out at a time: the speaker 03@a01 enrols from 03's
neutral takes of the other texts and is tested on text a01. People share homes only within one fold.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare

MOODS = {"N": "neutral", "W": "angry", "F": "happy", "T": "sad"}


def find(corpus: Path) -> Iterator[Recording]:
    names = ((path, re.fullmatch(r"(\d\d)([ab]\d\d)([NWFT])[a-z]", path.stem)) for path in audio_files(corpus))
    takes = [(path, *name.groups()) for path, name in names if name]
    for fold in sorted({text for _, _, text, _ in takes}):
        for path, speaker, text, mood in takes:
            if text == fold or mood == "N":
                role = "test" if text == fold else "enroll"
                yield Recording(path, f"{speaker}@{fold}", path.stem, role, condition=f"clean mood={MOODS[mood]}")


prepare(find, about="Speech: real (Berlin EmoDB, ten actors), a stand-in for EMA.")
