import json
import shutil
import sys

import numpy as np
import pytest
from helpers import READERS, ROOT, json_lines, provided, reader, run, voice, wav

from arasid import ArasidError, Home
from arasid.home import presets


def test_the_core_imports_no_network_runtime(tmp_path):
    script = "import sys, arasid; arasid.Home().enroll('a', sys.argv[1]);"
    script += "print({'torch', 'onnxruntime', 'huggingface_hub'} & {*sys.modules})"
    assert run(sys.executable, "-c", script, wav(tmp_path / "a.wav", voice(1, 5))).stdout == "set()\n"


@pytest.mark.parametrize(
    ("module", "model", "extra"), [("onnxruntime", "x.onnx", "onnx"), ("huggingface_hub", None, "speechbrain")]
)
def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch, module, model, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / "x.onnx").write_text("x")
    with pytest.raises(ArasidError, match=rf'pip install ".\[{extra}\]"'):
        Home().enroll("ann", voice(1, 5), preset="neural", model=model and tmp_path / model)


def test_a_mistyped_folder_is_not_taken_for_a_hub_name():
    with pytest.raises(ArasidError, match="not a model folder"):
        Home().enroll("ann", voice(1, 5), model="exp/modle")


@pytest.fixture
def campplus():
    return provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")


def answers(home, tmp_path):
    clips = [wav(tmp_path / f"{name}.wav", reader(READERS[name], 1, 5)) for name in ("ann", "bo", "guest")]
    return [home.identify(clip, whole=True)[0].label for clip in clips]


@pytest.mark.slow
def test_a_home_converts_to_a_measured_network_and_needs_its_file_no_more(family, campplus, tmp_path):
    home, copy = Home(shutil.copytree(family.path, tmp_path / "home")), shutil.copy(campplus, tmp_path / "net.onnx")
    run("arasid", "convert", "--preset", "neural", "--model", copy, "--home", home.path)
    copy.unlink()
    shutil.rmtree(home.path / "cache")
    assert answers(home, tmp_path) == ["ann", "bo", "unknown"]
    assert home.household().judge.model.calibration
    assert home.store.read().model_source == str(copy)
    assert home.verify("bo", tmp_path / "bo.wav").extra["match"]
    home.convert("builtin")
    assert not list(home.path.glob("models/*"))


@pytest.mark.slow
def test_an_unmeasured_network_sets_cautious_thresholds_and_says_so(corpus, campplus, tmp_path, monkeypatch):
    shutil.copytree(presets.SHIPPED / "builtin", tmp_path / "presets/builtin")
    monkeypatch.setattr(presets, "SHIPPED", tmp_path / "presets")
    for name in ("ann", "bo"):
        assert presets.SELF_CALIBRATED in Home().enroll(name, reader(READERS[name], 0, 40), model=campplus).warnings
    assert answers(Home(), tmp_path) == ["ann", "bo", "unknown"]


@pytest.mark.slow
def test_a_hub_name_is_read_from_the_hubs_cache_and_a_miss_says_what_to_do(campplus, tmp_path):
    repository, commit = tmp_path / "hub/models--lab--voices", "a" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    shutil.copy(campplus, repository / "snapshots" / commit / "net.onnx")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    command = ["arasid", "enroll", "ann", wav(tmp_path / "a.wav", voice(1, 5)), "--preset", "neural", "--model"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    assert "give its folder as --model" in run(*command, "lab/other", env=offline, status=2).stderr
    assert "ann is enrolled" in run(*command, "lab/voices", env=offline).stderr


@pytest.mark.slow
def test_our_speechbrain_loader_gives_speechbrains_own_embedding(tmp_path):
    """On an ECAPA folder with random weights, laid out as the hub's is."""
    python, offline = (
        provided("ARASID_SPEECHBRAIN", "an environment with SpeechBrain") / "bin/python",
        {"HF_HUB_OFFLINE": "1", "PYTHONPATH": str(ROOT / "src")},
    )
    clip, folder = wav(tmp_path / "a.wav", voice(1, 6)), tmp_path / "ecapa"
    ours, theirs = json.loads(
        run(python, "tests/tools/build_ecapa.py", folder, clip, env=offline).stdout.splitlines()[-1]
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-3 * np.abs(theirs).max())
    command = [python, "-c", "import sys; from arasid.cli.main import main; sys.exit(main())"]
    run(*command, "enroll", "ann", clip, "--preset", "neural", "--model", folder, env=offline)
    shutil.rmtree(folder)
    (answer,) = json_lines(run(*command, "identify", clip, "--whole", "--json", env=offline).stdout)
    assert answer["model"].startswith("neural-")
    assert np.isfinite(answer["scores"]["ann"])
