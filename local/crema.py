"""What the three ways of preparing CREMA-D share."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from arasid.audio.files import audio_files

MOODS = {"NEU": "neutral", "ANG": "angry", "HAP": "happy", "SAD": "sad", "FEA": "fearful", "DIS": "disgusted"}
TEST_SENTENCES = ("DFA", "ITS", "MTI", "TSI")  # of the twelve


class Take(NamedTuple):
    path: Path
    actor: str
    name: str
    sentence: str
    mood: str


def takes(corpus: Path) -> Iterator[Take]:
    """Files such as 1001_DFA_ANG_XX.wav (actor, sentence, mood, level) anywhere under `corpus`."""
    for path in audio_files(corpus):
        if name := re.fullmatch(rf"(\d{{4}})_(([A-Z]{{3}})_({'|'.join(MOODS)})_[A-Z]+)", path.stem):
            yield Take(path, name[1], name[2], name[3], MOODS[name[4]])
