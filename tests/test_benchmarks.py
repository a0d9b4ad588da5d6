"""The benchmarks' figures, on cases worked by hand."""

import importlib
import json
import sys

import numpy as np
import pytest
from helpers import ROOT, run, voice, wav


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_a_talks_frames_are_counted_outside_the_collars(benchmark_module, tmp_path):
    """Ann, Bo and a guest speak for 4 s each, of which 349 frames lie outside the collars."""
    seconds = np.arange(1400) // 100
    np.savez(
        tmp_path / "truth.npz", **{n: (seconds >= s) & (seconds < s + 4) for n, s in zip("abg", (1, 5, 9), strict=True)}
    )
    for name in "ab":
        wav(tmp_path / f"enroll/{name}.wav", np.zeros(1))
    turns = [(1, 7, "speaker", "a"), (7, 10, "speaker", "b"), (10, 12, "unknown", None), (12, 14, "no_speech", None)]
    answers = [dict(zip(("start", "end", "decision", "speaker"), turn, strict=True)) for turn in turns]
    assert benchmark_module("talks").frame_counts(tmp_path, answers) == {
        "right": (349 + 175, 698),
        "wrong": (174, 698),
        "guest_named": (74, 349),
        "der": (174 + 74 + 75, 1047),
    }


def test_a_window_with_no_score_is_an_error_and_a_guest_sets_the_threshold(benchmark_module):
    targets = np.eye(5, 4, dtype=bool)
    scores = np.where(targets, [9, 9, 2, 9], 0.0)
    scores[3], scores[4] = -np.inf, [5, 0, 0, 0]
    figures = benchmark_module("households").ranking_figures(scores, targets)
    assert figures == {"error": 25, "eer": 25, "named_at_5": 50}


@pytest.mark.slow
def test_guests_runs_alike_in_and_out_of_process(tmp_path):
    world, truth = tmp_path / "set/synthetic", {f"{n}.wav": f"p{n}" for n in range(2)}
    for number, (file, name) in zip((1, 4), truth.items(), strict=True):
        wav(world / f"enroll/{name}.wav", voice(number, 5))
        for condition, talker in (("close", number), ("far", 5 - number)):  # far has the voices swapped
            wav(world / condition / file, voice(talker, 3, 1))
        wav(world / "noisy" / file, np.zeros(16_000))
    (world / "truth.json").write_text(json.dumps(truth))
    command = [sys.executable, "benchmarks/guests.py", "run", world.parent, "--members", 1]
    command.append("--enroll-args=--preset builtin")
    printed = run(*command, "--in-process").stdout
    assert "right 100.0 / 0.0 / 0.0" in printed and "guest_named 0.0 / 100.0 / 0.0" in printed
    assert run(*command).stdout == printed


@pytest.mark.slow
def test_killed_commands_lose_nothing():
    assert run(sys.executable, "benchmarks/kills.py", "--kills", 60).stdout.count("15 kills: LOST 0,") == 4
