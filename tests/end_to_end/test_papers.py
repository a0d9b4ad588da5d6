"""The papers' recipes at toy size. Each floor lies a window or two below the figure in the comment beside it."""

import re
import shutil

import numpy as np
import pytest
from helpers import figure, run, toy_inputs, voice, wav

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """The toy inputs, measured-like rooms, and a top-level run as far as its UBMs."""
    folder = toy_inputs(tmp_path_factory.mktemp("toy") / "a folder")
    run("steps/make_rooms.sh", "--opts", "--distance=2 --num-responses=2 --seed=other", folder / "rooms")
    options = ["--corpus", folder / "libri", "--conf", folder / "conf", "--work", folder / "top"]
    run("./run.sh", *options, "--stop-stage", 3, "--train-overlap", "true")
    return folder


def accuracy(results, *keys):
    """Over the windows of all the lines that have these keys."""
    lines = re.findall(r"^%ACC \S+ \[ (\d+) / (\d+) \] (.*)", results, re.M)
    right, windows = np.sum([(int(a), int(b)) for a, b, own in lines if set(keys) <= set(own.split())], axis=0)
    return 100 * right / windows


def figures(results):
    return re.findall("^%.*", results, re.M)


def example(toy, name, *options):
    done = run(f"egs/{name}/run.sh", "--conf", toy / "conf", "--work", toy / name, *options)
    return (toy / name / "RESULTS").read_text(), done.stderr


def test_librispeech_tables_reuse_the_top_level_run(toy, corpus):
    detectors = ["--rooms", toy / "rooms", "--meeting", corpus / "ami", "--noise", corpus / "noise/test"]
    results, said = example(
        toy,
        "librispeech",
        "--corpus",
        toy / "libri",
        "--top",
        toy / "top",
        "--gaussians",
        16,
        "--enroll-seconds",
        8,
        *detectors,
    )
    assert results.startswith("# ./egs/librispeech/run.sh ")
    assert "--corpus $CORPUS" in results
    assert all(
        text in results
        for text in (
            "table=2",
            "protocol=home",
            "fusion=vote",
            "bank=shoebox",
            "%OVERLAP-RECALL",
            "%VAD-MISS",
            "%UNDECIDED",
        )
    )
    assert accuracy(results, "table=2", "members=3") >= accuracy(results, "table=2", "members=4") > 87  # 96
    assert "stand-in=" not in results
    for bank, least in (("plate", 78), ("schroeder", 85), ("shoebox", 85)):  # 83, 90 and 90
        keys = f"bank={bank}", "condition=mean", "features=cmn-warp"
        assert accuracy(re.sub(".* fusion=.*", "", results), *keys) > least
    assert figure(results, "condition=mixtures rooms=measured", "OVERLAP-RECALL") > 45  # 87
    assert figure(results, "condition=mixtures rooms=measured", "OVERLAP-PRECISION") > 95  # 100
    assert figure(results, "condition=meeting unit=frames", "VAD-MISS") < 16  # 13
    assert all(f"{product} is reused" in said for product in ("background/feats.scp", "cmn-warp_16", "exp/overlap"))


def test_ema_tables(toy):
    for speaker in range(3):
        for take, name in enumerate(["a01Na", "a02Na", "a01Wa", "a02Ta"]):
            wav(toy / f"emodb/0{speaker}{name}.wav", voice(20 + speaker, 3, take))
    options = [
        "--dataset",
        "emodb",
        "--corpus",
        toy / "emodb",
        "--background",
        toy / "libri",
        "--top",
        toy / "top",
        "--gaussians",
        16,
    ]
    results, _ = example(toy, "ema", *options)
    assert re.search(r"/ 3 \] system=gmm bank=plate condition=3m mood=angry", results)
    assert all("stand-in=emodb" in line for line in figures(results))
    assert accuracy(results, "bank=plate", "condition=mean") > 82  # 88
    assert accuracy(results, "features=mfcc", "condition=mean") > 80  # 85


def test_lab_tables_in_a_simulated_lab(toy):
    results, _ = example(
        toy, "lab", "--background", toy / "libri", "--top", toy / "top", "--gaussians", 16, "--large-gaussians", 32
    )
    assert "SIMULATED" in results
    assert "system=ivector bank=plate condition=6m features=cmn-warp gaussians=32 table=8" in results
    assert all("stand-in=librispeech" in line for line in figures(results))
    assert accuracy(results, "system=gmm", "condition=mean") > 95  # 100
    assert accuracy(results, "system=ivector", "condition=mean") > 75  # 83


def test_another_microphone_hurts_plain_mfccs(toy):
    corpus = shutil.copytree(toy / "libri", toy / "one chapter", ignore=shutil.ignore_patterns("*-2-4.flac"))
    options = ["--corpus", corpus, "--rooms", toy / "rooms"]
    results, _ = example(toy, "microphones", *options, "--gaussians", 16, "--colourings", "0 18")
    same, other = (accuracy(results, "bank=none", "features=mfcc", f"colouring={db}") for db in (0, 18))
    assert same > other + 10
    assert "bank=plate condition=far rooms=measured features=cmn-warp corpus=librispeech" in results


def test_chains_on_a_stand_in(toy):
    options = ["--dataset", "librispeech", "--corpus", toy / "libri", "--rooms", toy / "rooms"]
    results, said = example(toy, "chains", *options, "--snrs", 10)
    assert all(text in results for text in ("%TABLE1", "session=other", "snr=10", "rooms=measured", "rooms=unseen"))
    assert "calibrated on the training speakers" not in said
    for line in figures(results):
        assert "stand-in=librispeech" in line
        assert ("protocol=paper" in line) == ("rooms=same" in line and "session=other" not in line)
    keys = "condition=mean rooms=same protocol=paper features={} stand-in=librispeech"
    for features in ("mfcc", "cmn"):
        matched, baseline = (
            figure(results, f"system=gmm setup={setup} {keys.format(features)}", "EER")
            for setup in ("rt-matched", "baseline")
        )
        assert matched < 6
        assert matched <= baseline


def test_chains_without_a_background_keeps_its_calibration_out_of_training(toy):
    for speaker in range(8):
        for take, text in enumerate(["f01", "f02", "f03", "s01", "s02"]):
            wav(toy / f"solo/irf0{speaker}_{text}_solo.wav", voice(30 + speaker, 4, take))
    work = toy / "own chains"
    options = ["--corpus", toy / "solo", "--conf", toy / "conf", "--work", work, "--snrs", ""]
    said = run("egs/chains/run.sh", *options).stderr
    assert "LDA are capped at 3 and 3" in said  # five people train, and three calibrate
    results = (work / "RESULTS").read_text()
    assert "stand-in=" not in results
    assert all(("speakers=heard" in line) == line.startswith("%RT60") for line in figures(results))
