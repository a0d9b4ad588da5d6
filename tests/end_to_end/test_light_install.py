"""Without the recipe extra, a household's commands work, and the rest say which command to run."""

import os
import re
import shutil
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from helpers import ROOT, json_lines, run, snapshot, tables, voice, wav

from arasid.util.extras import RECIPE_MODULES

RELEASED = ROOT / "tests/stored"
ADVICE = '-m pip install ".[recipe]"'


@pytest.fixture
def light(tmp_path):
    """Runs a command in a Python that cannot import the extra's libraries."""
    script = f"import sys; sys.modules.update(dict.fromkeys({RECIPE_MODULES}))"
    paths = str(tables(tmp_path / "site", **{"sitecustomize.py": script})), os.environ.get("PYTHONPATH", "")
    return lambda *command, **options: run(*command, env={"PYTHONPATH": ":".join(filter(None, paths))}, **options)


def test_the_list_of_modules_is_the_extra():
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["recipe"]
    owners = packages_distributions()
    found = {owners[module][0].replace("_", "-") for module in RECIPE_MODULES}
    assert found == {re.match(r"[\w-]+", requirement)[0] for requirement in extra}


def test_training_without_pytorch_names_its_extra(tmp_path):
    site = tables(tmp_path, **{"sitecustomize.py": "import sys; sys.modules['torch'] = None"})
    for step in ("network", "speech_detector"):
        said = run(f"steps/train_{step}.sh", tmp_path, tmp_path / "out", env={"PYTHONPATH": str(site)}, status=1)
        assert '-m pip install ".[train]"' in said.stderr


def test_all_that_lies_outside_the_recipe_can_be_imported(light):
    script = """
import importlib, pkgutil, arasid
for module in pkgutil.walk_packages(arasid.__path__, "arasid."):
    if not module.name.startswith(("arasid.recipe", "arasid.training", "arasid.scoring.metrics")):
        try:
            importlib.import_module(module.name)
        except arasid.ArasidError as error:
            print(module.name, error)
"""
    refused = dict(line.split(" ", 1) for line in light(sys.executable, "-c", script).stdout.splitlines())
    kernels = {"p56", "warping", "gmm_kernel", "mix_kernel", "plate", "schroeder"}
    assert {name.rpartition(".")[2] for name in refused} == kernels
    assert all(ADVICE in message for message in refused.values())


@pytest.mark.parametrize("model", [("--preset", "builtin"), ("--model", RELEASED / "0.1.0/random.onnx")])
def test_enrolling_identifying_and_plotting(light, tmp_path, model):
    clip = wav(tmp_path / "a.wav", voice(1, 8))
    light("arasid", "enroll", "ann", clip, *model)
    answers = json_lines(light("arasid", "identify", clip, "--json", "--plot", tmp_path / "a.png").stdout)
    assert any("ann" in answer["scores"] for answer in answers)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_what_needs_the_extra_says_so_and_changes_nothing(light, tmp_path):
    clip, home = wav(tmp_path / "a.wav", voice(1, 8)), tmp_path / "default home"
    assert ADVICE in light("arasid", "enroll", "ann", clip, "--preset", "paper", status=2).stderr
    assert not list(home.rglob("*.wav"))
    assert ADVICE in light("steps/make_mfcc.sh", tmp_path, status=1).stderr

    shutil.copytree(RELEASED / "format1", home, dirs_exist_ok=True)
    audio = snapshot(home / "audio")
    for command in (["identify", clip], ["listen", "-"], ["enroll", "bo", clip]):
        assert ADVICE in light("arasid", *command, input="", status=2).stderr
    assert {name: content for name, content in snapshot(home / "audio").items() if name.suffix == ".wav"} == audio
    light("arasid", "convert", "--preset", "builtin")
    assert json_lines(light("arasid", "identify", clip, "--whole", "--json").stdout)[0]["model"].startswith("builtin")
