#!/usr/bin/env python3
"""speechocean762 (OpenSLR 101): <corpus>/WAVE/SPEAKERnnnn/*.WAV, with ages in train/spk2age and test/spk2age.

Mandarin speakers read English in one sitting. The 24 children of the benchmarks are for evaluation.
"""

from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import audio_files
from arasid.recipe.corpus import Recording, Role, prepare
from arasid.recipe.data.tables import read_table

EVALUATED = """0003 0026 0049 0070 0094 0111 1044 1418 1435 1469 2034 3007
3021 3049 3083 3412 3837 5029 5218 5408 5428 6010 6121 6912"""
OLDEST_CHILD = 15


def find(corpus: Path) -> Iterator[Recording]:
    ages = read_table(corpus / "train/spk2age") | read_table(corpus / "test/spk2age")
    for speaker, age in ages.items():
        role: Role = "evaluation" if speaker in EVALUATED.split() else "background"
        condition = f"clean age={'child' if int(age) <= OLDEST_CHILD else 'adult'}"
        for path in audio_files(corpus / f"WAVE/SPEAKER{speaker}"):
            yield Recording(path, speaker, path.stem, role, condition=condition)


prepare(find, about="Speech: real (speechocean762: children and adults, English as a second language).")
