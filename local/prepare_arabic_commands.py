#!/usr/bin/env python3
"""The Arabic Speech Commands Dataset: <corpus>/dataset/<word>/<speaker>_NO_<round>.wav, a second each.

Utterances sort by word, so a speaker enrols on other words than are tested, as people in a home do.
"""

from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare


def find(corpus: Path) -> Iterator[Recording]:
    for path in audio_files(corpus / "dataset"):
        speaker, _, turn = path.stem.partition("_NO_")
        yield Recording(path, speaker, f"{path.parent.name}_{turn}")


prepare(find, about="Speech: real (Arabic commands).")
