"""The benchmarks' figures, on cases worked by hand."""

import json
import sys

import numpy as np
import pytest
from helpers import ROOT, run, snapshot, voice, wav

from benchmarks.accuracy import dinners, guests, households, talks, teaching
from benchmarks.common.frames import frame_counts
from benchmarks.common.judging import Naming
from benchmarks.common.timing import cost_and_peak

NOT_SCRIPTS = {"__init__", "takes", "event_logs", "kaldi_programs", "our_programs", "sherpa_program"}


def three_turns(folder):
    """Members a and b and the guest g speak for 4 s each, of which 349 frames lie outside the collars."""
    seconds = np.arange(1400) // 100
    np.savez(
        folder / "truth.npz", **{n: (seconds >= s) & (seconds < s + 4) for n, s in zip("abg", (1, 5, 9), strict=True)}
    )
    for name in "ab":
        wav(folder / f"enroll/{name}.wav", np.zeros(1))
    return folder


def answers(*turns):
    return [dict(zip(("start", "end", "decision", "speaker"), turn, strict=True)) for turn in turns]


def test_a_talks_frames_are_counted_outside_the_collars(tmp_path):
    said = answers(
        (1, 7, "speaker", "a"), (7, 10, "speaker", "b"), (10, 12, "unknown", None), (12, 14, "no_speech", None)
    )
    assert frame_counts(three_turns(tmp_path), said) == {
        "right": (349 + 175, 698),
        "wrong": (174, 698),
        "guest_named": (74, 349),
        "der": (174 + 74 + 75, 1047),
    }


def test_silence_misses_everything_and_overlapping_answers_of_one_name_count_once(tmp_path):
    assert frame_counts(three_turns(tmp_path), [])["der"] == (1047, 1047)
    said = answers((1, 4, "speaker", "a"), (2, 5, "speaker", "a"))
    assert frame_counts(tmp_path, said)["der"] == (698, 1047)


def test_a_dinner_counts_unanswered_speech_mistaken_guests_and_misnamed_brief_turns(tmp_path):
    turns = [("a", 100, 500), ("b", 500, 600), ("b", 600, 750), ("b", 750, 850), ("g", 900, 1300)]
    (three_turns(tmp_path) / "turns.json").write_text(json.dumps(turns))
    for named_until, mistaken in ((10, 0), (10.01, 1)):  # a quarter of the guest's speech, and a frame more
        said = answers((1, 7, "speaker", "a"), (7, named_until, "speaker", "b"), (named_until, 12, "unknown", None))
        counts = dinners.dinner_counts(tmp_path, said)
        assert counts["missed"] == (100, 1200)
        assert counts["guests_mistaken"] == (mistaken, 1)
        assert counts["brief_misnamed"] == (1, 2)


def test_visitors_and_strangers_are_counted_apart():
    naming = Naming("visitor", "stranger")
    for role, names in {"member": ["a", "a", "b", None], "visitor": ["b", None], "stranger": [None]}.items():
        for name in names:
            naming.count(role, "a" if role == "member" else role, {"speaker": name})
    assert naming.figures() == {"right": 50, "wrong": 25, "visitor_named": 50, "stranger_named": 0}


def test_a_window_with_no_score_is_an_error_and_a_guest_sets_the_threshold():
    targets = np.eye(5, 4, dtype=bool)
    scores = np.where(targets, [9, 9, 2, 9], 0.0)
    scores[3], scores[4] = -np.inf, [5, 0, 0, 0]
    figures = households.ranking_figures(scores, targets)
    assert figures == {"error": 25, "eer": 25, "named_at_5": 50}


def test_a_commands_peak_memory_is_its_own_and_not_its_callers():
    held = np.ones(200_000_000, np.uint8)
    spent, kilobytes = cost_and_peak(sys.executable, "-c", "print(len(b'x' * 50_000_000))")
    assert spent.printed == "50000000\n"
    assert 50_000 < kilobytes < held.nbytes / 2000


@pytest.fixture(scope="module")
def noise_corpus(tmp_path_factory):
    """Ten people in each of the first two conditions. Their speech is noise, since only the random draws matter."""
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    speech = (
        f"{own}/{n}/{day}" for own in ("LibriSpeech/dev-clean", "voices/crema-d") for n in range(10) for day in "ab"
    )
    for own in speech:
        wav(
            folder / own / "0.wav", rng.uniform(-0.5, 0.5, rng.integers(250_000, 270_000))
        )  # with less, some get no turn
    for own in ("rooms/far/a", "rooms/far/b", "noise/test"):
        for number in range(2):
            wav(folder / own / f"{number}.wav", rng.uniform(-0.5, 0.5, 800))
    return folder


@pytest.mark.parametrize("script", [dinners, talks, teaching], ids=lambda script: script.__name__)
@pytest.mark.slow
def test_one_case_is_built_as_it_is_among_the_others(script, noise_corpus, tmp_path):
    script.build(noise_corpus, tmp_path / "all", ["readers", "actors"])
    script.build(noise_corpus, tmp_path / "one", ["actors"], [1])
    among = {path: own for path, own in snapshot(tmp_path / "all").items() if path.parts[:2] == ("actors", "1")}
    assert among and snapshot(tmp_path / "one") == among
    with pytest.raises(SystemExit, match="readers has no case 9"):
        script.build(noise_corpus, tmp_path / "none", ["readers"], [9])


@pytest.mark.slow
def test_one_condition_of_guests_is_built_as_it_is_among_the_others(noise_corpus, tmp_path):
    guests.build(noise_corpus, tmp_path / "all", list(guests.CONDITIONS)[:4], window_seconds=2)
    guests.build(noise_corpus, tmp_path / "one", ["actors"], window_seconds=2)
    among = {path: own for path, own in snapshot(tmp_path / "all").items() if path.parts[0] == "actors"}
    assert among and snapshot(tmp_path / "one") == among


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["accuracy", "speed"])
def test_every_script_starts(folder):
    for script in sorted({path.stem for path in (ROOT / "benchmarks" / folder).glob("*.py")} - NOT_SCRIPTS):
        assert run(sys.executable, "-m", f"benchmarks.{folder}.{script}", "--help").stdout.startswith("usage:")


@pytest.mark.slow
def test_guests_runs_alike_in_and_out_of_process(tmp_path):
    condition, truth = tmp_path / "set/synthetic", {f"{n}.wav": f"p{n}" for n in range(2)}
    for number, (file, name) in zip((1, 4), truth.items(), strict=True):
        wav(condition / f"enroll/{name}.wav", voice(number, 5))
        for copy, talker in (("close", number), ("far", 5 - number)):  # far has the voices swapped
            wav(condition / copy / file, voice(talker, 3, 1))
        wav(condition / "noisy" / file, np.zeros(16_000))
    (condition / "truth.json").write_text(json.dumps(truth))
    command = [sys.executable, "-m", "benchmarks.accuracy.guests", "run", condition.parent, "--members", 1]
    command.append("--enroll-args=--preset builtin")
    printed = run(*command, "--in-process").stdout
    assert "right 100.0 / 0.0 / 0.0" in printed and "guest_named 0.0 / 100.0 / 0.0" in printed
    assert run(*command).stdout == printed


@pytest.mark.slow
def test_killed_commands_lose_nothing():
    assert run(sys.executable, "-m", "benchmarks.accuracy.kills", "--kills", 60).stdout.count("15 kills: LOST 0,") == 4
