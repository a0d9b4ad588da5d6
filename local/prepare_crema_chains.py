#!/usr/bin/env python3
"""CREMA-D in CHAINS's place: files such as 1001_DFA_ANG_XX.wav anywhere under <corpus>.

The 36 even-numbered actors up to 1072 enrol from seven sentences and are tested on four others, all six moods mixed:
about 105 s and 60 s each, near CHAINS's sizes. The odd-numbered actors are the background.
"""

from collections.abc import Iterator
from pathlib import Path

from crema import TEST_SENTENCES, takes

from arasid.recipe.corpus import Recording, prepare

LAST_EVALUATED = 1072
REPEATED_SENTENCE = "IEO"  # has three takes of each mood, and would outweigh the others


def find(corpus: Path) -> Iterator[Recording]:
    for take in takes(corpus):
        if int(take.actor) % 2:
            yield Recording(take.path, take.actor, take.name, "background")
        elif int(take.actor) <= LAST_EVALUATED and take.sentence != REPEATED_SENTENCE:
            yield Recording(take.path, take.actor, take.name, "test" if take.sentence in TEST_SENTENCES else "enroll")


prepare(find, about="Speech: real (CREMA-D actors in one studio, six moods mixed), a stand-in for CHAINS.")
