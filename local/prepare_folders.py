#!/usr/bin/env python3
"""Anyone's recordings: <corpus>/<speaker>/*.wav, or <corpus>/<speaker>/<session>/*.wav. Any audio format will do.

To add a dataset, copy this file to local/prepare_<name>.py and change `find`. See docs/datasets.md.
"""

from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, prepare


def find(corpus: Path) -> Iterator[Recording]:
    for path in audio_files(corpus):
        speaker, *rest = path.relative_to(corpus).with_suffix("").parts
        if rest:
            yield Recording(path, speaker, name="/".join(rest), session=rest[0] if len(rest) > 1 else "1")


prepare(find, about="Speech: recordings in speaker folders.")
