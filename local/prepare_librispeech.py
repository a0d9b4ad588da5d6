#!/usr/bin/env python3
"""LibriSpeech: <corpus>/<part>/<reader>/<chapter>/*.flac (or .opus), with any of its parts.

dev-clean* and test-clean are for evaluation, and the other parts are background. With only one kind, or with a part's
own folder as the corpus, the readers are split. Each chapter is a session.
"""

from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, Role, prepare


def find(corpus: Path) -> Iterator[Recording]:
    files = {}
    for path in audio_files(corpus):
        fields = path.stem.split("-")
        if len(fields) == 3 and fields[:2] == [path.parent.parent.name, path.parent.name]:
            files[path.stem] = path  # Mini LibriSpeech repeats utterances of the full parts
    evaluated = {path: path.parents[2].name.startswith(("dev-clean", "test-clean")) for path in files.values()}
    both_kinds = len(set(evaluated.values())) == 2
    for path, is_evaluated in evaluated.items():
        reader, chapter, number = path.stem.split("-")
        role: Role = "any" if not both_kinds else "evaluation" if is_evaluated else "background"
        yield Recording(path, reader, f"{chapter}_{number}", role, session=chapter)


prepare(find, about="Speech: real (LibriSpeech readers).")
