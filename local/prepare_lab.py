#!/usr/bin/env python3
"""A session with simultaneous microphones.

    <corpus>/microphones.csv                         columns: microphone, distance
    <corpus>/<person>/<enroll|test>/<take>.wav       one file; the microphones' names are its channels, from 1
    <corpus>/<person>/<enroll|test>/<take>/<microphone>.wav      or a file for each microphone

Enrolment uses the nearest microphone only. local/record_lab.sh records in this layout.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files, open_audio
from arasid.errors import require
from arasid.recipe.corpus import Recording, prepare
from arasid.recipe.data.microphones import read_microphones

SIMULATED = "SIMULATED"


def channels_of(path: Path, own_file: bool, distances: dict[str, float]) -> dict[str, int]:
    if own_file:
        require(path.stem in distances, f"{path}: the table has no microphone {path.stem}")
        return {path.stem: 0}
    count = open_audio(path).channels
    numbered = all(name.isdecimal() and 1 <= int(name) <= count for name in distances)
    require(
        numbered, f"{path} has {count} channels, so the table must name its microphones by numbers from 1 to {count}"
    )
    return {name: int(name) - 1 for name in distances}


def find(corpus: Path) -> Iterator[Recording]:
    tables = [
        path
        for path in corpus.iterdir()
        if path.name.lower() in ("microphones.csv", "microphones.tsv", "microphones.txt")
    ]
    require(len(tables) == 1, f"{corpus} needs one microphones.csv, with the columns microphone and distance")
    distances = read_microphones(tables[0])
    nearest = min(distances, key=distances.__getitem__)
    for path in audio_files(corpus):
        parts = path.relative_to(corpus).with_suffix("").parts
        require(
            len(parts) in (3, 4) and parts[1] in ("enroll", "test"),
            f"{path} is not under <person>/enroll or <person>/test",
        )
        person, role, take = parts[:3]
        for name, channel in channels_of(path, len(parts) == 4, distances).items():
            if role == "test" or name == nearest:
                condition = f"{distances[name]:g}m"
                yield Recording(path, person, f"{role}_{take}_{name}", role, condition=condition, channel=channel)


simulated = any((Path(argument) / SIMULATED).exists() for argument in sys.argv[1:])
prepare(
    find,
    about="Speech: real (LibriSpeech readers) in a SIMULATED lab." if simulated else "Speech: real, recorded in a lab.",
)
