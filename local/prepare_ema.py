#!/usr/bin/env python3
"""USC's EMA: <talker>/Wavfiles/4emo_<talker>_<mood>_<NN>[_<NNN>].wav.

Of the ten sentences that all three talkers read, each mood's last take of each sentence tests, and the other 40
neutral takes enrol (ARASID 5.2).
"""

import re
from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare

# NN is a place in the talker's reading list. These are the sentences at each place.
READING_LISTS = {
    "ab": "8 14 10 5 4 1 12 3 9 14 13 10 7 12 6 7 5 8 10 12 11 4 5 14 1 11 4 6 2 13 11 5 7 9 3 4 7 1 13 3 6 2 "
    "14 11 12 8 13 7 9 6 4 1 10 2 8 13 9 2 3 14 6 10 5 12 2 3 1 8 11 9",
    "jn": "1 2 3 4 5 6 7 8 9 10 3 10 2 6 9 1 7 5 4 8 2 1 3 5 9 6 7 4 8 10 1 7 9 3 5 6 2 10 8 4 3 1 7 2 9 10 6 8 4 5",
    "ls": "1 2 3 4 5 6 7 8 9 10 3 10 2 6 9 1 7 5 4 8 2 1 3 5 9 6 7 4 8 10 1 7 9 3 5 6 2 10 8 4 3 1 7 2 9 10 6 8 4 5",
}
COMMON_SENTENCES = 10


def find(corpus: Path) -> Iterator[Recording]:
    for path in audio_files(corpus):
        if name := re.fullmatch(r"4emo_(ab|jn|ls)_(angry|happy|sad|neutral)_(\d+)(_\d+)?", path.stem):
            talker, mood, place = name[1], name[2], int(name[3])
            sentences = [int(number) for number in READING_LISTS[talker].split()]
            if 1 <= place <= len(sentences) and sentences[place - 1] <= COMMON_SENTENCES:
                is_last_take = sentences[place - 1] not in sentences[place:]
                if is_last_take or mood == "neutral":
                    role = "test" if is_last_take else "enroll"
                    yield Recording(path, talker, path.stem, role, condition=f"clean mood={mood}")


prepare(find, about="Speech: real (EMA, three actors).")
