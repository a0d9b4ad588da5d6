"""How often `enroll` refuses one person as two, and takes two people for one.

    one_voice.py FOLDER [--preset P] [--model M]

FOLDER holds <person>/<take>.wav, 10 to 30 s each. A person's first take is given with each of their others, and with
each other person's first. Both are given as two files, and as one.
"""

import argparse
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from arasid.audio.files import audio_files, read_audio
from arasid.home import presets
from arasid.home.one_voice import sift
from arasid.home.phrases import Phrase, phrases_of
from arasid.systems.model import Model

MOST_PAIRS = 100


def refusals(model: Model, pairs: list[tuple[list[Phrase], list[Phrase]]]) -> str:
    pairs = [pairs[row] for row in np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS]]
    apart, joined = (
        sum(bool(sift(model, [*one, *(replace(phrase, take=take) for phrase in other)]).others) for one, other in pairs)
        for take in (1, 0)
    )
    return f"of {len(pairs)} pairs, refused as two files {apart}, as one file {joined}"


def show(model: Model, people: list[list[list[Phrase]]]) -> None:
    """`people` has each person's takes."""
    print("one person:", refusals(model, [(first, take) for first, *rest in people for take in rest]))
    print("two people:", refusals(model, list(combinations([takes[0] for takes in people], 2))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = presets.choose(arguments.preset, arguments.model).model()
    folders = sorted(arguments.folder.glob("*/"))
    show(model, [[phrases_of(model, [read_audio(path)]) for path in audio_files(own)] for own in folders])


if __name__ == "__main__":
    main()
