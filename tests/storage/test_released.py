"""Homes and model folders that releases wrote open whole, and the model folders give the scores that they gave."""

import json
import shutil
import subprocess
import sys
from functools import cache
from itertools import product

import numpy as np
import pytest
from helpers import READERS, ROOT, need, provided, reader, run, voice, wav
from scipy.signal import fftconvolve
from scipy.stats import norm

from arasid import Home
from arasid.systems.shipped import open_model
from arasid.training.channels import narrow_band
from arasid.util.arrays import RATE

RELEASE = "490e449"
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


@pytest.mark.parametrize("folder", SCORES)
def test_a_released_model_folder_gives_its_scores(folder):
    home = Home()
    home.enroll("ann", voice(1, 5), model=RELEASED / folder)
    home.enroll("bo", voice(2, 5))
    check_scores(home, folder)


def test_a_model_folder_of_format_2_gives_its_scores():
    home, folder = Home(), "models/conditions-ivector"
    home.enroll("ann", voice(1, 5), model=RELEASED.with_name("0.2.0") / folder)
    home.enroll("bo", voice(2, 5))
    check_scores(home, folder)


def answers(home):
    return [home.identify(clip, whole=True)[0] for clip in clips().values()]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize(
    ("name", "choice"), [("builtin", {"preset": "builtin"}), ("neural", {"model": RELEASED / "random.onnx"})]
)
def test_a_released_home_answers_as_a_new_one_of_the_same_recordings(release, name, choice, tmp_path):
    """Its scores and thresholds are today's, with no command run."""
    old = Home(shutil.copytree(RELEASED.with_name(release) / "homes" / name, tmp_path / "home"))
    assert list(old.list()) == ["ann", "bo"]
    for person in old.store.read().members:
        Home().enroll(person.name, *old.store.recordings(person), **choice)
    for kept, new in zip(answers(old), answers(Home()), strict=True):
        assert kept.scores == pytest.approx(new.scores, abs=0.002)
        assert kept.threshold == pytest.approx(new.threshold + old.household().shift, abs=0.002)
    assert [answer.speaker for answer in answers(old)[:2]] == ["ann", "bo"]


@pytest.mark.slow
def test_a_campplus_home_written_by_the_release_gets_todays_thresholds(corpus, tmp_path):
    network = provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True)
    need(archive.returncode == 0, f"needs a clone that has the commit {RELEASE}")
    run("tar", "-x", "-C", tmp_path, input=archive.stdout, text=False)
    released = [sys.executable, "-c", "import sys; from arasid.cli.main import main; sys.exit(main())"]
    place = {"env": {"PYTHONPATH": str(tmp_path / "src"), "ORT_DISABLE_TELEMETRY": "1"}}
    for name in ("ann", "bo"):
        take = wav(tmp_path / "e.wav", narrow_band(reader(READERS[name], 0, 30)), subtype="FLOAT")
        run(*released, "enroll", name, take, "--model", network, "--home", tmp_path / "old", **place)
        Home().enroll(name, take, model=network)
    assert '"format": 1' in next(tmp_path.glob("old/models/*/model.json")).read_text()
    for name, expected in (("bo", "bo"), ("guest", None), ("cy", None)):
        clip = narrow_band(reader(READERS[name], 1, 5))
        (kept,), (new,) = (home.identify(clip, whole=True) for home in (Home(tmp_path / "old"), Home()))
        assert (kept.speaker, kept.scores, kept.threshold) == (expected, new.scores, new.threshold)


def test_a_released_calibration_keeps_its_threshold_unless_it_has_a_cohort(tmp_path):
    folder = shutil.copytree(RELEASED / "models/neural-cohort", tmp_path / "model")
    cohort, description = open_model(folder), json.loads((folder / "model.json").read_text())
    description["content"]["system"]["comparer"] = None
    (folder / "model.json").write_text(json.dumps(description))
    plain, margin = open_model(folder), description["content"]["guest_margin"]
    for members, rate in product((1, 4, 12), (0.03, 0.002)):
        released = norm.ppf((1 - rate) ** (1 / members)) ** 2 / 2 + margin
        assert plain.thresholds_for(members, rate, rate).min_score == pytest.approx(released, abs=0.03)
        assert cohort.thresholds_for(members, rate, rate).min_score > released + 5
    assert plain.guest_threshold.lift(np.array([9.0, -9, -9, -9]), np.zeros((4, 10)))[0] == 0
