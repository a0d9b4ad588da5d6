"""Processor time to read audio files, beside libsndfile with the same resampler."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from arasid.audio.files import read_channels, resample
from arasid.audio.synthetic import SyntheticVoice
from arasid.util.arrays import RATE
from benchmarks.common.timing import cost, race, seconds

FILES = [  # suffix, subtype, rate, channels, seconds
    ("wav", "PCM_16", 16_000, 1, 5),
    ("wav", "PCM_16", 16_000, 1, 1800),
    ("wav", "PCM_24", 48_000, 2, 300),
    ("flac", "PCM_16", 16_000, 1, 300),
    ("ogg", "OPUS", 16_000, 1, 30),
    ("mp3", "MPEG_LAYER_III", 44_100, 1, 30),
]
IMPORT = "import time, numpy; t = time.process_time(); import {}; print(time.process_time() - t)"


def by_libsndfile(path: Path) -> np.ndarray:
    """Its quickest way: numpy turns 16-bit samples into floats faster than it does."""
    whole = soundfile.info(path).subtype == "PCM_16"
    samples, rate = soundfile.read(path, dtype="int16" if whole else "float32")
    return resample(np.multiply(samples, 2**-15, dtype=np.float32) if whole else samples, rate, RATE)


def import_seconds(module: str) -> float:
    return float(cost(sys.executable, "-c", IMPORT.format(module)).printed)


def report(what: str, ours: float, theirs: float) -> None:
    """One line of the table."""
    print(f"{what:36} {1000 * ours:7.1f} ms, libsndfile {1000 * theirs:7.1f} ms, ratio {ours / theirs:.2f}")


def main() -> None:
    """Times the import, and then each kind of file."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    report("import", *race(partial(import_seconds, "av"), partial(import_seconds, "soundfile"))[:2])
    speech = SyntheticVoice.named(1).speak(5, 0)
    with tempfile.TemporaryDirectory() as folder:
        for suffix, subtype, rate, channels, length_s in FILES:
            samples = np.tile(resample(speech, RATE, rate)[:, None], (length_s // 5, channels))
            soundfile.write(path := Path(folder, f"a.{suffix}"), samples, rate, subtype)
            sides = (partial(seconds, read, path, clock=time.process_time) for read in (read_channels, by_libsndfile))
            report(f"{suffix} {subtype} {rate} Hz x{channels} {length_s} s", *race(*sides)[:2])


if __name__ == "__main__":
    main()
