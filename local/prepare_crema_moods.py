#!/usr/bin/env python3
"""CREMA-D in EMA's place: files such as 1001_DFA_ANG_XX.wav anywhere under <corpus>.

Every actor enrols from eight sentences in the neutral mood, and is tested on the other four in each of six moods.
"""

from collections.abc import Iterator
from pathlib import Path

from crema import TEST_SENTENCES, takes

from arasid.recipe.corpus import Recording, Role, prepare


def find(corpus: Path) -> Iterator[Recording]:
    for take in takes(corpus):
        if (tested := take.sentence in TEST_SENTENCES) or take.mood == "neutral":
            role: Role = "test" if tested else "enroll"
            yield Recording(take.path, take.actor, take.name, role, condition=f"clean mood={take.mood}")


prepare(find, about="Speech: real (CREMA-D actors in one studio), a stand-in for EMA.")
