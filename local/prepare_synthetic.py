#!/usr/bin/env python3
"""Makes a small corpus of synthetic voices in <corpus>, and prepares it. It shows that the recipe runs, and no more."""

import sys
from collections.abc import Iterator
from pathlib import Path

from arasid.audio.files import encode_audio
from arasid.audio.synthetic import SyntheticVoice
from arasid.recipe.corpus import Recording, prepare
from arasid.util.files import atomic_file

SPEAKERS, TAKES, SECONDS = 24, 8, 5


def find(corpus: Path) -> Iterator[Recording]:
    print("No corpus was named, so these voices are synthetic. See --corpus and --download.", file=sys.stderr)
    for speaker in (f"voice{number:02d}" for number in range(SPEAKERS)):
        voice = SyntheticVoice.named(speaker)
        for take in range(TAKES):
            path = corpus / speaker / f"{take}.wav"
            if not path.exists():
                with atomic_file(path) as partial:
                    partial.write_bytes(encode_audio(voice.speak(SECONDS, take)))
            yield Recording(path, speaker, str(take))


prepare(find, about="Speech: SYNTHETIC voices. These figures say nothing about real speech.", stand_in=True)
