#!/usr/bin/env python3
"""CREMA-D: files such as 1001_DFA_ANG_XX.wav (actor, sentence, mood, level) anywhere under <corpus>.

Every fourth actor from 1002 is for evaluation, and is in the benchmarks. All sat in one studio, once.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare


def find(corpus: Path) -> Iterator[Recording]:
    for path in audio_files(corpus):
        if name := re.fullmatch(r"(\d{4})_([A-Z]{3}_[A-Z]{3}_[A-Z]+)", path.stem):
            yield Recording(path, name[1], name[2], "evaluation" if int(name[1]) % 4 == 2 else "background")


prepare(find, about="Speech: real (CREMA-D actors in one studio, six moods).")
