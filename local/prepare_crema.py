#!/usr/bin/env python3
"""CREMA-D: files such as 1001_DFA_ANG_XX.wav (actor, sentence, mood, level) anywhere under <corpus>.

Every fourth actor from 1002 is for evaluation, and is in the benchmarks. All sat in one studio, once.
"""

from collections.abc import Iterator
from pathlib import Path

from crema import takes

from arasid.recipe.corpus import Recording, prepare


def find(corpus: Path) -> Iterator[Recording]:
    for take in takes(corpus):
        yield Recording(take.path, take.actor, take.name, "evaluation" if int(take.actor) % 4 == 2 else "background")


prepare(find, about="Speech: real (CREMA-D actors in one studio, six moods).")
