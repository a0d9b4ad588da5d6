#!/usr/bin/env python3
"""CMU's AN4: <corpus>/wav/<part>/<speaker>/*.wav (or .sph). Names and numbers into a close-talking microphone."""

from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare


def find(corpus: Path) -> Iterator[Recording]:
    return (Recording(path, path.parent.name, path.stem) for path in audio_files(corpus / "wav"))


prepare(find, about="Speech: real (AN4).")
