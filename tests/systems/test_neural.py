import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from helpers import READERS, ROOT, json_lines, provided, reader, run, tables, voice, wav

from arasid import ArasidError, Home
from arasid.embedders.pretrained import OnnxEmbedder
from arasid.home import presets
from arasid.models.speechbrain import read_parts
from arasid.systems import shipped


def test_the_builtin_model_imports_neither_pytorch_nor_the_hubs_client(tmp_path):
    script = "import sys, arasid; arasid.Home().enroll('a', sys.argv[1], preset='builtin');"
    script += "print({'torch', 'huggingface_hub'} & {*sys.modules})"
    assert run(sys.executable, "-c", script, wav(tmp_path / "a.wav", voice(1, 5))).stdout == "set()\n"


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    folder = tables(tmp_path / "ecapa", **{"hyperparams.yaml": "", "embedding_model.ckpt": ""})
    with pytest.raises(ArasidError, match=r'pip install ".\[speechbrain\]"'):
        Home().enroll("ann", voice(1, 5), model=folder)


HYPERPARAMETERS = """
n_mels: 80
anything: !apply:os.mkdir [ran]
compute_features: !new:speechbrain.lobes.features.Fbank
    n_mels: !ref <n_mels>
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
embedding_model: !new:speechbrain.lobes.models.Xvector.Xvector
    activation: !name:torch.nn.LeakyReLU
    tdnn_channels: [512, !ref <n_mels>]
"""


def test_speechbrains_hyperparameters_are_data_and_run_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [arguments for _, arguments in read_parts(HYPERPARAMETERS).values()] == [
        {"n_mels": 80},
        {},
        {"activation": "!name:torch.nn.LeakyReLU", "tdnn_channels": [512, 80]},
    ]
    with pytest.raises(ArasidError, match="must be one of"):
        read_parts(HYPERPARAMETERS.replace("speechbrain.lobes.features.Fbank", "os.mkdir"))
    with pytest.raises(yaml.YAMLError):
        read_parts(HYPERPARAMETERS.replace("!ref <n_mels>", "!ref <anything>"))
    assert not (tmp_path / "ran").exists()


def with_metadata(key, value):
    """The tiny network's bytes, with one more entry in ModelProto's field 14."""
    entry = b"\x0a%c%s\x12%c%s" % (len(key), key, len(value), value)
    return (ROOT / "tests/stored/0.1.0/random.onnx").read_bytes() + b"\x72%c%s" % (len(entry), entry)


def test_a_network_for_another_rate_is_refused(tmp_path):
    (tmp_path / "x.onnx").write_bytes(with_metadata(b"sample_rate", b"8000"))
    with pytest.raises(ArasidError, match="8000 Hz"):
        Home().enroll("ann", voice(1, 5), model=tmp_path / "x.onnx")
    (tmp_path / "x.onnx").write_bytes(with_metadata(b"sample_rate", b"16000"))
    Home().enroll("ann", voice(1, 5), model=tmp_path / "x.onnx")


@pytest.mark.parametrize(("name", "fitted", "scale"), [("x", False, 1), ("x", True, 32768), ("feats", False, 32768)])
def test_each_makers_network_gets_its_own_scale(name, fitted, scale):
    """Digital silence lies on the floor of the logarithm, so its distance below speech shows the scale."""
    embedder, samples = OnnxEmbedder("", np.zeros(0), fitted), np.pad(voice(1, 1) / 0.7, (8000, 0))
    session = SimpleNamespace(get_inputs=lambda: [SimpleNamespace(name=name)], run=lambda _, fed: [fed[name]])
    vars(embedder)["_session"] = session
    frames = embedder.run(samples).reshape(-1, 80)
    assert (frames.max(axis=0) - frames[0]).mean() - 2 * np.log(scale) == pytest.approx(17, abs=3)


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
    assert home.household().model.calibration
    assert home.store.read().model_source == str(copy)
    assert home.verify("bo", tmp_path / "bo.wav").extra["match"]
    home.convert("builtin")
    assert not list(home.path.glob("models/*"))


@pytest.mark.slow
def test_an_unmeasured_network_sets_cautious_thresholds_and_says_so(corpus, campplus, tmp_path, monkeypatch):
    shutil.copytree(shipped.SHIPPED / "builtin", tmp_path / "presets/builtin")
    monkeypatch.setattr(shipped, "SHIPPED", tmp_path / "presets")
    for name in ("ann", "bo"):
        assert presets.SELF_SCALED in Home().enroll(name, reader(READERS[name], 0, 40), model=campplus).warnings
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
