"""The PyTorch side: the loop, the losses and the exports."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import ROOT, need, run

from arasid.models.onnx import OnnxNetwork
from arasid.training.overlap import training_batch
from arasid.util.arrays import seeded

pytestmark = pytest.mark.slow


@pytest.fixture
def torch():
    need(find_spec("torch"), "needs the train extra: utils/setup_env.sh train")
    import torch

    torch.manual_seed(0)
    return torch


def loud_or_soft(step):
    rng = seeded("loud or soft", step)
    labels = rng.integers(2, size=32)
    return rng.standard_normal((32, 30, 4), np.float32) * (1 + labels[:, None, None]).astype(np.float32), labels


def trained(torch, checkpoint, batch=loud_or_soft):
    from arasid.training.fitting import Schedule, fit
    from arasid.training.overlap_network import OverlapNetwork

    torch.manual_seed(0)
    fit(network := OverlapNetwork(4), torch.nn.CrossEntropyLoss(), batch, Schedule(60, 0.01, checkpoint))
    return network


def test_a_network_learns_logs_its_curve_and_folds_into_the_same_function(torch, tmp_path, caplog):
    caplog.set_level("INFO", "arasid")
    network, (clips, labels) = trained(torch, tmp_path / "a.pt"), loud_or_soft("unseen")
    outputs = network.folded()(clips)
    assert (outputs.argmax(axis=1) == labels).mean() > 0.9
    assert outputs == pytest.approx(network(torch.from_numpy(clips)).detach().numpy(), abs=1e-3)
    assert "step 60 of 60: loss 0.0" in caplog.text


@pytest.mark.parametrize(("count", "remixed"), [(128, 0.5), (6400, 0.01)])
def test_overlap_is_mixed_afresh_from_single_voices_where_examples_are_few(count, remixed):
    """A single voice is one filter that comes and goes; the overlapped examples are blank."""
    features = np.zeros((count, 112, 80), np.float16)
    features[0::4, ::2, 20] = features[2::4, ::2, 60] = 8
    clips, labels = zip(*(training_batch(features, seeded(step)) for step in range(100)), strict=True)
    heard, labels = np.vstack([own.std(axis=1) > 1 for own in clips]), np.concatenate(labels)
    assert set(heard[labels == 0].sum(axis=1)) == {1}
    assert set(heard[labels == 0].argmax(axis=1)) == {*range(12, 29), *range(52, 69)}
    voices = heard[labels == 1].sum(axis=1)
    assert np.mean(voices > 0) == pytest.approx(remixed, rel=0.4)
    assert np.mean(voices[voices > 0] == 2) > 0.9


def test_an_interrupted_run_ends_as_an_undisturbed_one(torch, tmp_path, monkeypatch):
    monkeypatch.setattr("arasid.training.fitting.CHECKPOINT_SECONDS", 0)
    asked = []

    def interrupted(step):
        asked.append(step)
        if len(asked) == 26:
            raise KeyboardInterrupt
        return loud_or_soft(step)

    with pytest.raises(KeyboardInterrupt):
        trained(torch, tmp_path / "a.pt", interrupted)
    resumed, calm = trained(torch, tmp_path / "a.pt", interrupted), trained(torch, tmp_path / "b.pt")
    assert asked == [*range(26), *range(25, 60)]
    assert all(map(torch.equal, resumed.state_dict().values(), calm.state_dict().values()))


def test_a_killed_run_leaves_no_worker_behind(torch, tmp_path):
    """Its output ends only when every process that holds it has gone."""
    script = """
import os, sys, pathlib, numpy, torch
from arasid.training.fitting import Schedule, fit
network = torch.nn.Linear(4, 9)
network.register_forward_hook(lambda *_: os.kill(os.getpid(), 9))
batch = lambda step: (numpy.zeros((99_999, 4), "f4"),)
fit(network, torch.nn.MSELoss(), batch, Schedule(9, 0.1, pathlib.Path(sys.argv[1]), threads=2))
"""
    run(sys.executable, "-c", script, tmp_path / "a.pt", status=-9, timeout=60)


def test_exports_agree_with_pytorch_at_any_length_and_hold_no_path(torch):
    from arasid.training.fitting import to_onnx
    from arasid.training.speaker_network import SpeakerNetwork
    from arasid.training.speech_detector import SpeechNetwork

    for network, features in ((SpeakerNetwork(2, 8).eval(), 80), (SpeechNetwork().eval(), 257)):
        content = to_onnx(network, features)
        assert str(ROOT).encode() not in bytes(content)
        for frames in (1, 9, 333):
            clips = seeded(frames).random((1, frames, features), np.float32)
            expected = network(torch.from_numpy(clips)).detach().numpy()
            session = OnnxNetwork(content, "the export").session()
            assert session.run(None, {"x": clips})[0] == pytest.approx(expected, abs=1e-4)


def test_the_loss_of_perfect_embeddings_is_its_closed_form(torch):
    from arasid.training.speaker_network import BATCH_SCALE, CENTRE_SCALE, EMBEDDING_SIZE, MarginLoss

    loss, classes = MarginLoss(5, 0.9), torch.tensor([0, 1, 2, 0, 1, 2])
    loss.centres.data = 3 * torch.eye(5, EMBEDDING_SIZE)
    value = loss(7 * torch.eye(EMBEDDING_SIZE)[classes], classes, torch.tensor([3, 4, 5, 0, 1, 2]))
    expected = np.log1p(4 * np.exp(-CENTRE_SCALE * 0.1)) + np.log1p(4 * np.exp(-BATCH_SCALE))
    assert value.item() == pytest.approx(expected, abs=2e-6)
