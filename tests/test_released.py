"""Homes and model folders that 0.1.0 wrote open whole, and give the scores that it gave."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
from helpers import ROOT, voice
from scipy.signal import fftconvolve

from arasid import Home
from arasid.arrays import RATE

RELEASED = ROOT / "tests/stored/0.1.0"
SCORES = json.loads((RELEASED / "scores.json").read_text())


@cache
def clips():
    echo = np.exp(-np.arange(8000) / 1200) * np.cos(np.arange(8000) ** 2.0)
    far = fftconvolve(voice(1, 3, 2), echo)[: 3 * RATE]
    near = {"ann": voice(1, 3, 1), "bo": voice(2, 3, 1), "guest": voice(3, 3, 1)}
    return near | {"ann-far": (0.5 * far / np.abs(far).max()).astype(np.float32)}


def check_scores(home, folder):
    for name, clip in clips().items():
        (answer,) = home.identify(clip, whole=True)
        assert answer.scores == pytest.approx(SCORES[folder][name], rel=0.002, abs=0.01), name


@pytest.mark.parametrize("folder", [name for name in SCORES if name.startswith("models/")])
def test_a_released_model_folder_gives_its_scores(folder):
    home = Home()
    home.enroll("ann", voice(1, 5), model=RELEASED / folder)
    home.enroll("bo", voice(2, 5))
    check_scores(home, folder)


@pytest.mark.parametrize("folder", [name for name in SCORES if name.startswith("homes/")])
def test_a_released_home_gives_its_scores(folder, tmp_path):
    home = Home(shutil.copytree(RELEASED / folder, tmp_path / "home"))
    assert list(home.list()) == ["ann", "bo"]
    check_scores(home, folder)
