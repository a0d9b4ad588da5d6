"""The built-in networks' training speakers on disk: a folder for each corpus, and a file for each person."""

from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.training.voices import Voices
from arasid.util.arrays import Array

VOICES = "voices"


def write_voice(folder: Path, corpus: int, speaker: int, speech: Array) -> None:
    """`speech` is shaped (tract scales, samples)."""
    path = folder / VOICES / str(corpus) / f"{speaker:06d}.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.rint(speech * (32767 / np.abs(speech).max())).astype(np.int16))


def read_voices(folder: Path) -> Voices:
    """Mapped, and not read."""
    files = sorted(folder.glob(f"{VOICES}/*/*.npy"))
    require(len(files) >= 2, f"{folder} lacks two or more speakers; run steps/make_examples.sh")
    return Voices([np.load(file, mmap_mode="r") for file in files], [file.parent.name for file in files])
