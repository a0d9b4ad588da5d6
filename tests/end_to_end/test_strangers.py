"""A new user, with a fresh clone in an awkward place and nothing but the docs."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    BIN,
    READERS,
    ROOT,
    dinner_across_a_room,
    eventually,
    figure,
    json_lines,
    m4a,
    provided,
    reader,
    run,
    tables,
    toy_inputs,
    voice,
    wav,
)
from manual import blocks

from arasid.home.presets import CAMPPLUS

pytestmark = pytest.mark.slow

PYTHON = Path(sys.base_prefix) / "bin/python3"
BARE = {"ARASID_ENV": "", "PYTHON": str(PYTHON), "PYTHONPATH": ""}
NO_NETWORK = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and __import__('os')._exit(99))"


def as_stranger(line, folder, env=None):
    path = ":".join(part for part in os.environ["PATH"].split(":") if part != str(BIN))
    return run("bash", "-c", line, cwd=folder, env=BARE | {"PATH": path} | (env or {}))


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A repository of the working tree as it stands."""
    folder = tmp_path_factory.mktemp("origin")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    as_stranger("git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm .", folder)
    return folder


def clone(origin, folder):
    run("git", "clone", "-q", origin, folder)
    return folder


def test_the_readmes_commands_to_use_it(origin, corpus, pulse, start, tmp_path):
    here, programs = clone(origin, tmp_path / "a clone"), tmp_path / "env/bin"
    run(PYTHON, "-m", "venv", programs.parent)
    wav(here / "ann.wav", reader(READERS["ann"], 0, 40))
    m4a(here / "bo.m4a", reader(READERS["bo"], 0, 40))
    wav(here / "dinner.wav", dinner_across_a_room("ann", "guest", "bo"))
    fetched = tmp_path / f"hub/models--{CAMPPLUS.repository.replace('/', '--')}/snapshots/{CAMPPLUS.revision}"
    fetched.mkdir(parents=True)
    shutil.copy(provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file"), fetched / CAMPPLUS.name)
    user = {"PATH": f"{programs}:{os.environ['PATH']}", "HF_HUB_CACHE": str(tmp_path / "hub")}
    *lines, listen = blocks("README.md", "bash")[0].splitlines()
    printed = [as_stranger(line, here, user) for line in lines][-1].stdout
    talk = dict(re.findall(r"^  (\S+) +0:00:(\S+)", printed.partition("talk time")[2], re.M))
    guests = sum(float(seconds) for name, seconds in talk.items() if name.startswith("guest-"))
    assert [float(talk["Ann"]), float(talk["Bo"]), guests] == pytest.approx([7.5] * 3, abs=2)
    plug_in, microphone = pulse
    plug_in()
    listener = start("bash", "-c", f"exec {programs}/{listen}", env=microphone)
    assert "no_speech" in listener.lines.get(timeout=60)

    def paper(status):
        command = "enroll", "Ann", here / "ann.wav", "--preset", "paper", "--home", tmp_path / "paper"
        return run(programs / "arasid", *command, status=status).stderr

    as_stranger(paper(2).partition("run: ")[2], here)  # the command that installs the recipe extra
    paper(0)

    # The libraries are there by now, so these two replace only the package.
    run(programs / "pip", "wheel", "--no-deps", "-w", tmp_path, here)
    offline = {"PYTHONPATH": str(tables(tmp_path / "offline", **{"sitecustomize.py": NO_NETWORK}))}
    for name in ("ann.wav", "bo.m4a", "dinner.wav"):
        shutil.move(here / name, tmp_path)
    shutil.rmtree(here)
    for number, source in enumerate((*tmp_path.glob("*.whl"), f"git+{origin.as_uri()}")):
        run(programs / "pip", "install", "--no-deps", "--force-reinstall", source)
        own = user | {"ARASID_HOME": f"home{number}"}
        assert [as_stranger(line, tmp_path, own) for line in lines[1:]][-1].stdout == printed
        for preset in ("builtin", "paper"):
            place = {"cwd": tmp_path, "env": offline | {"ARASID_HOME": f"{preset}{number}"}}
            run(programs / "arasid", "enroll", "Ann", "ann.wav", "--preset", preset, **place)
            answers = json_lines(run(programs / "arasid", "identify", "ann.wav", "--whole", "--json", **place).stdout)
            assert answers[0]["speaker"] == "Ann"
    assert number == 1


@pytest.fixture(scope="module")
def synthetic(origin, tmp_path_factory):
    """A clone in which the README's first recipe command was killed as it installed, and then run again."""
    here, line = clone(origin, tmp_path_factory.mktemp("recipe") / "Zoë's work"), blocks("README.md", "bash")[1]
    line = line.splitlines()[0]
    with subprocess.Popen(["bash", "-c", line], cwd=here, env=os.environ | BARE, start_new_session=True) as process:
        eventually(lambda: process.poll() is not None or list(here.glob(".venv/lib/*/site-packages/numpy")), 600)
        assert process.returncode is None
        os.killpg(process.pid, signal.SIGKILL)
    assert "synthetic" in as_stranger(line, here).stderr
    return here


def test_the_synthetic_recipe_runs_whole(synthetic):
    results = (synthetic / "exp/RESULTS").read_text()
    assert "SYNTHETIC" in results
    assert figure(results, "system=gmm bank=plate condition=mean", "ACC") > 97  # 98.75, and 95.6 with no bank
    assert figure(results, "system=ivector bank=plate condition=mean", "ACC") > 65  # 70, and 59 with no bank
    for system, most in (("gmm", 3.5), ("ivector", 12)):  # 3.0 and 6.4, against the baselines' 5.5 and 13.5
        baseline, matched = (
            figure(results, f"system={system} setup={s} condition=mean", "EER") for s in ("baseline", "rt-matched")
        )
        assert matched < most < baseline
    table = pd.read_csv(synthetic / "exp/results.tsv", sep="\t")
    assert len(table) == results.count("\n%")
    assert {path.name for path in (synthetic / "exp/plots").iterdir()} == {
        "accuracy.png",
        "eer.png",
        "det_rt.png",
        "det_rt_by_condition.png",
        "margins.png",
    }


def names_from_export(synthetic, options, least_order):
    """The names (people, takes) of two members and then six strangers, with four takes that nobody enrolled from.

    The shipped overlap detector, which learnt from real speech, takes two of the members' takes for overlap.
    """
    with (synthetic / "conf/decision.conf").open("a") as file:
        file.write("--calibration-windows=300\n")
    as_stranger(f"./run.sh {options}", synthetic)
    people = [synthetic / f"corpus/synthetic/voice{number:02d}" for number in range(0, 24, 3)]
    for name, folder in zip(("ann", "bo"), people, strict=False):
        run("arasid", "enroll", name, *(folder / f"{n}.wav" for n in range(4)), "--model", synthetic / "exp/model")
    takes = [folder / f"{n}.wav" for folder in people for n in range(4, 8)]
    answers = json_lines(run("arasid", "identify", *takes, "--whole", "--json").stdout)
    names = np.reshape([answer["speaker"] for answer in answers], (8, 4))
    scores = np.reshape([[answer["scores"][name] for name in ("ann", "bo")] for answer in answers], (8, 4, 2))
    assert (scores[:2].argmax(axis=2) == [[0], [1]]).sum() >= 7  # 8
    # How often a member's take scores above a stranger's, for that member. Chance is a half.
    assert np.mean([scores[n, :, n, None] > scores[2:, :, n].ravel() for n in (0, 1)]) > least_order
    assert "bo" not in names[0] and "ann" not in names[1]
    run("arasid", "verify", "ann", takes[4], status=1)
    if named := [answer for answer in answers[:8] if answer["speaker"]]:
        run("arasid", "verify", named[0]["speaker"], named[0]["file"])
    return names


@pytest.mark.parametrize(
    ("export", "least_order", "fewest_named", "most_strangers"),
    [("gmm", 0.95, 5, 8), ("ivector", 0.72, 1, 3), ("four-condition", 0.82, 2, 2)],
)
def test_each_export_serves_the_command_line(synthetic, export, least_order, fewest_named, most_strangers):
    """The real figures are about 0.99, 6, 7; 0.8, 1, 1; and 0.92, 4, 0.

    The first has the paper's fixed thresholds. The others come from a dozen voices and are set to keep guests out,
    so they name few members.
    """
    names = names_from_export(synthetic, f"--stage 8 --export {export}", least_order)
    assert np.count_nonzero(names[:2]) >= fewest_named
    assert np.count_nonzero(names[2:]) <= most_strangers


def test_the_rt_matched_gmm_needs_cmn_to_name_anyone(synthetic):
    """Avila's features keep the channel. A guest on a member's device and in their room scores up to 21, and a member
    close to a good microphone about 1, so the threshold that keeps such guests out is above every member here.

    This remakes stage 7, and so comes after the other exports.
    """
    assert not np.count_nonzero(names_from_export(synthetic, "--stage 8 --export gmm-rt-matched", 0.95))
    shutil.rmtree(os.environ["ARASID_HOME"])
    with (synthetic / "conf/frontend_avila.conf").open("a") as file:
        file.write("--cmn=true\n")
    names = names_from_export(synthetic, "--stage 7 --export gmm-rt-matched", 0.95)
    assert np.count_nonzero(names[:2]) >= 5  # 6
    assert np.count_nonzero(names[2:]) <= 2  # 0


def test_the_recipes_environment_is_the_locked_one(synthetic):
    installed = as_stranger(".venv/bin/python -m pip freeze --exclude-editable", synthetic).stdout
    locked = set(re.findall(r"^\S+==\S+", (ROOT / "requirements.lock").read_text(), re.M))
    assert {line.lower().replace("_", "-") for line in installed.split()} <= locked


def test_a_dataset_added_as_the_docs_say_reaches_an_eer(synthetic, tmp_path):
    (synthetic / "local/prepare_interviews.py").write_text(blocks("docs/datasets.md", "python")[0])
    for number, take in np.ndindex(15, 4):
        wav(tmp_path / f"corpus/day{take // 2}/p{number}_{take}.flac", voice(number, 4.5, take))
    options = f"--corpus {tmp_path}/corpus --conf {toy_inputs(tmp_path)}/conf --work {tmp_path}"
    printed = as_stranger(f"./run.sh --dataset interviews {options}", synthetic).stdout
    assert "# Speech: real (interviews)." in printed
    assert figure(printed, "system=gmm setup=rt-matched condition=mean", "EER") < 35


def test_the_readmes_other_recipe_commands(synthetic, tmp_path):
    """Last, because the corpus takes the place of the synthetic voices."""
    _, with_corpus, tests = blocks("README.md", "bash")[1].splitlines()
    printed = as_stranger(with_corpus.replace("/data/LibriSpeech", f"{toy_inputs(tmp_path)}/libri"), synthetic).stdout
    assert "LibriSpeech readers" in printed
    assert figure(printed, "system=gmm bank=plate condition=mean", "ACC") > 70
    assert tests.partition("#")[0].strip() in (ROOT / ".ci/run").read_text().splitlines()
