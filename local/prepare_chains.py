#!/usr/bin/env python3
"""CHAINS: <speaker>_<text>_solo.wav anywhere under <corpus>. The four fables enrol and the 33 sentences test.

The other speaking styles are left alone. The corpus has no background of its own: see egs/chains, or --background.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare


def find(corpus: Path) -> Iterator[Recording]:
    for path in audio_files(corpus):
        if name := re.fullmatch(r"([fi]r[fm]\d\d)_([fs]\d\d)_solo", path.stem.lower()):
            yield Recording(path, name[1], name[2], "enroll" if name[2].startswith("f") else "test")


prepare(find, about="Speech: real (CHAINS, solo).")
