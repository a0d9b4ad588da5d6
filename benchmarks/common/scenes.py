"""For the benchmarks that import arasid: its command, temporary homes, and a corpus's readers, rooms and noise."""

import argparse
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from arasid import Home
from arasid.audio.files import audio_files, read_audio
from arasid.rooms.noise import add_noise, excerpt
from arasid.rooms.response import reverberate

ROOT = Path(__file__).resolve().parents[2]
ARASID = Path(sys.executable).with_name("arasid")


def parser(description):
    own = argparse.ArgumentParser(description=description)
    own.add_argument("corpus", type=Path, help="holds LibriSpeech/, rooms/, noise/, ami/ and emodb/")
    return own


@contextmanager
def home_of(arguments, recordings):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        for name, recording in recordings.items():
            home.enroll(name, recording, preset=arguments.preset, model=arguments.model)
        yield home


@cache
def chapters(folder):
    """A reader's chapters as audio, the longest first."""
    joined = [
        np.concatenate([read_audio(path) for path in audio_files(chapter)]) for chapter in sorted(folder.iterdir())
    ]
    return sorted(joined, key=len, reverse=True)


def readers(corpus):
    """The evaluation readers who have several chapters, and those who have one."""
    folders = sorted((corpus / "LibriSpeech/dev-clean").iterdir())
    several = [folder for folder in folders if len(list(folder.iterdir())) > 1]
    return several, [folder for folder in folders if folder not in several]


def recordings(folder):
    return [read_audio(path) for path in audio_files(folder)]


def across_room(samples, response, noise, rng, snr_db=25):
    heard = add_noise(reverberate(samples, response), excerpt(noise, rng, len(samples)), snr_db)
    return 0.5 * heard / np.abs(heard).max()
