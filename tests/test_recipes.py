"""Whole recipes at toy size. Each floor lies a window or two below the figure in the comment beside it."""

import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from helpers import (
    ROOT,
    environment,
    figure,
    json_lines,
    program,
    provided,
    run,
    snapshot,
    tables,
    toy_inputs,
    voice,
    wav,
)

from arasid.recipe.data.archives import read_archive, read_vectors
from arasid.storage import folders
from arasid.systems.vector import VectorSystem

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """The toy inputs, measured-like rooms, a list of trials, and a top-level run."""
    folder = toy_inputs(tmp_path_factory.mktemp("toy") / "a folder")
    run("steps/make_rooms.sh", "--opts", "--distance=2 --num-responses=2 --seed=other", folder / "rooms")
    tables(
        folder,
        trials="0 0-2_4 target\n1 0-2_4 nontarget\n1 1/1/1-1-0.wav 1/2/1-2-4.wav\n0 2/1/2-1-0.wav 1/2/1-2-4.wav\n",
    )
    options = ["--corpus", "libri", "--conf", "conf", "--work", "top", "--rooms", "rooms", "--trials", "trials"]
    run(ROOT / "run.sh", *options, cwd=folder)
    return folder


def test_measured_rooms_and_a_users_trials(toy):
    results = (toy / "top/exp/RESULTS").read_text()
    assert figure(results, "system=gmm bank=plate condition=far rooms=measured", "ACC") >= 75  # 100
    assert figure(results, "system=gmm bank=plate condition=mean", "ACC") >= 90  # 95, and 85 with no bank
    for system in ("gmm", "ivector"):  # 0 and 0, against the baselines' 8 and 33
        assert figure(results, f"system={system} setup=rt-matched condition=far rooms=measured", "EER") < 5
    assert figure(results, "system=gmm setup=baseline condition=trials", "EER") == 0
    assert len((toy / "top/exp/verify/trials/scores.gmm.baseline").read_text().splitlines()) == 4
    assert str(toy) not in results
    assert "holds another corpus" in run("./run.sh", "--work", toy / "top", "--forget", "all", status=1).stderr


def test_a_later_stage_keeps_to_the_work_folders_options_and_every_line_can_be_compared(toy):
    exp = toy / "top/exp"
    results = (exp / "RESULTS").read_text()
    said = run("./run.sh", "--work", toy / "top", "--stage", 6).stderr
    assert " again: " not in said and (exp / "RESULTS").read_text() == results
    assert "# ubm.conf --num-gauss=16 (default 256)\n" in results and " features=mfcc" in results
    summaries = re.findall(r"^%.*condition=(?:mean|pooled|trials).*", results, re.M)
    assert summaries and all("ci95=" in line for line in summaries)
    lines = [line for line in run("utils/compare.sh", exp, exp).stdout.splitlines() if line.startswith("%")]
    assert len(lines) == results.count("\n%") and all(float(line.split()[1]) == 0 for line in lines)
    oracle = run(
        "utils/compute_eer.sh", exp / "verify/rt/scores.ivector.two-condition.oracle", exp / "verify/rt/trials"
    )
    keys = "system=ivector setup=two-condition condition=pooled select=oracle"
    assert float(oracle.stdout.split()[1]) == figure(results, keys, "EER")
    assert "was made with" in run("./run.sh", "--work", toy / "top", "--stage", 8, "--forget", "conf", status=1).stderr


def toy_command(toy, work):
    return ["./run.sh", "--corpus", toy / "libri", "--conf", toy / "conf", "--work", work, "--nj", 2]


def products(work):
    names = "identify/ubm_distant/scores", "identify/plda_distant/scores", "verify/rt/results", "model/model.json"
    return [(work / "exp" / name).read_text() for name in names]


def test_slurm_gives_the_results_of_a_local_run(toy, cluster):
    work = toy / "slurm $(false) 100%"
    run(*toy_command(toy, work), "--cmd", "utils/slurm.py --mem 3G", env=cluster)
    assert list((work / "exp/ubm/log/q").glob("accumulate.*.out"))
    assert products(work) == products(toy / "top")


@pytest.mark.parametrize(("runner", "last"), [("run.pl", 8), ("slurm.pl", 2)])
def test_kaldis_own_runners_give_the_results_of_ours(toy, cluster, tmp_path, runner, last):
    """slurm.pl sleeps for seconds at each call, so it gets one stage."""
    cmd = ["--cmd", f"{provided('ARASID_KALDI_RUNNERS', 'the folder of run.pl and slurm.pl') / runner} --mem 2G"]
    run(*toy_command(toy, tmp_path), *cmd, "--stop-stage", last, env=cluster)
    run(*toy_command(toy, tmp_path), "--stage", last + 1)
    footer = {"run.pl": "# Ended (code 0)", "slurm.pl": "with status 0"}[runner]
    assert footer in (tmp_path / "data/background/log/mfcc.1.log").read_text()
    assert products(tmp_path) == products(toy / "top")
    assert "plain letters" in run(*toy_command(toy, tmp_path / "a b"), *cmd, status=1).stderr


def test_each_stage_killed_half_way_gives_the_results_of_an_undisturbed_run(toy, tmp_path):
    kills = 0
    for stage in range(9):
        only = ["--stage", stage, "--stop-stage", stage]
        began = time.monotonic()
        run(*toy_command(toy, tmp_path / "calm"), *only)
        duration, command = time.monotonic() - began, [*toy_command(toy, tmp_path / "killed"), *only]
        for share in (0.3, 0.5):
            with subprocess.Popen(map(str, command), cwd=ROOT, env=environment(), start_new_session=True) as process:
                time.sleep(share * duration)
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            kills += process.returncode == -signal.SIGKILL
        run(*command)
    assert kills >= 9  # a run that carries on from the first kill may end before the second
    assert products(tmp_path / "killed") == products(tmp_path / "calm")
    assert (tmp_path / "killed/exp/RESULTS").read_text() == (tmp_path / "calm/exp/RESULTS").read_text()


def test_data_directories_made_by_kaldi_work_as_they_are(toy, tmp_path):
    """Pipes with relative paths, segments, and compressed features, as Kaldi's speaker recipes leave them."""
    kaldi, recipe = provided("ARASID_KALDI", "Kaldi") / "bin", tmp_path / "egs v1"
    for name, speakers in (("train", range(4, 16)), ("test", range(4))):
        for speaker in speakers:
            wav(recipe / f"audio/{speaker}.flac", voice(speaker, 24))
        cuts = [(f"s{s:02d}-{n}", s, 4 * n) for s in speakers for n in range(6)]
        folder = tables(
            recipe / "data" / name,
            wav_scp="".join(f"r{s:02d} {program('sox')} audio/{s}.flac -t wav - |\n" for s in speakers),
            segments="".join(f"{key} r{s:02d} {start} {start + 4}\n" for key, s, start in cuts),
            utt2spk="".join(f"{key} s{s:02d}\n" for key, s, _ in cuts),
            text="".join(f"{key} WORDS\n" for key, _, _ in cuts),
        )
        pipeline = (
            f"extract-segments scp:data/{name}/wav.scp data/{name}/segments ark:- | compute-mfcc-feats ark:- ark:- |"
            f"copy-feats --compress ark:- 'ark,scp:{folder}/raw.ark,{folder}/feats.scp'"
        )
        run("bash", "-o", "pipefail", "-c", pipeline, cwd=recipe, env={"PATH": f"{kaldi}:{os.environ['PATH']}"})
    before = snapshot(recipe)
    run("./run.sh", "--dataset", "kaldi", "--corpus", recipe / "data", "--conf", toy / "conf", "--work", tmp_path / "w")
    assert figure((tmp_path / "w/exp/RESULTS").read_text(), "system=gmm bank=none condition=clean", "ACC") > 85
    assert "s00-0 s00\n" in (tmp_path / "w/data/enroll/utt2spk").read_text()
    run("steps/train_ubm.sh", "--opts", "--num-gauss=4", recipe / "data/train", tmp_path / "ubm")
    assert snapshot(recipe) == before


def test_stored_vectors_score_as_the_system_does(toy, tmp_path):
    exp, system = toy / "top/exp", folders.load(toy / "top/exp/plda", VectorSystem)
    scp, (keys, vectors) = exp / "ivectors/ivector.scp", read_vectors(exp / "ivectors/ivector.scp")
    expected = system.backend.plda.scorer(projected := system.backend.project(vectors))(projected)
    for pairs in ([(3, 1)], list(np.ndindex(20, 30))):  # one by one, and as one product
        tables(tmp_path, trials="".join(f"{keys[row]} {keys[column]}\n" for row, column in pairs))
        run("steps/score_vectors.sh", exp / "plda", scp, scp, tmp_path / "trials", tmp_path / "scores")
        rows = [line.split() for line in (tmp_path / "scores").read_text().splitlines()]
        assert [row[:2] for row in rows] == [[keys[row], keys[column]] for row, column in pairs]
        assert [float(row[2]) for row in rows] == pytest.approx([expected[pair] for pair in pairs], abs=1e-4)
    tables(tmp_path, trials=f"{keys[0]} gone\n")
    said = run("steps/score_vectors.sh", exp / "plda", scp, scp, tmp_path / "trials", tmp_path / "scores", status=1)
    assert "such as 'gone'" in said.stderr


def test_a_network_joins_stages_6_and_7_and_is_exported_with_thresholds(toy):
    network = provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")
    with (toy / "conf/decision.conf").open("a") as file:
        file.write("--calibration-windows=200\n")
    run(
        "./run.sh",
        "--stage",
        5,
        "--conf",
        toy / "conf",
        "--work",
        toy / "top",
        "--embedding",
        network,
        "--export",
        "neural",
        "--forget",
        "rooms trials",
    )
    results = (toy / "top/exp/RESULTS").read_text()
    for backend in ("", " backend=plda"):
        assert figure(results, f"system=neural bank=plate condition=mean{backend}", "ACC") >= 95  # 100
        assert figure(results, f"system=neural setup=four-condition condition=mean{backend}", "EER") < 5  # 0
    assert next(read_archive(toy / "top/exp/neural/embeddings/embedding.ark", 1))[1].shape == (192,)
    for reader in "0123":
        run("arasid", "enroll", reader, *toy.glob(f"libri/dev-clean/{reader}/1/*"), "--model", toy / "top/exp/model")
    other_chapters = sorted(toy.glob("libri/dev-clean/*/2/*"))
    answers = json_lines(run("arasid", "identify", *other_chapters, "--whole", "--json", "--guest-rate", 0.05).stdout)
    assert [max(answer["scores"], key=answer["scores"].get) for answer in answers] == list("0123")


def test_the_builtin_recipe_trains_a_model_that_enrols(toy):
    own = {
        "examples": "",
        "network": "--maps=4\n--channels=32\n--num-steps=300\n--batch-seconds=32\n--speeds=1\n--num-rooms=20",
        "speech_detector": "--num-steps=3\n--num-rooms=5\n--num-sounds=5",
        "builtin": "--network-rank=5\n--num-rooms=10\n--room-seconds=2",
        "decision": "--fusion=calibration\n--calibration-windows=200",
    }
    tables(toy / "own", **{f"{name}.conf": text for name, text in own.items()})
    run(
        "egs/builtin/run.sh",
        "--corpus",
        toy / "libri",
        "--conf",
        toy / "conf",
        "--own-conf",
        toy / "own",
        "--top",
        toy / "top",
        "--work",
        toy / "builtin",
        "--num-conversations",
        8,
    )
    results = (toy / "builtin/exp/RESULTS").read_text()
    assert "%CONFUSION " in results
    keys = "system=builtin parts=all condition=far speakers=held-out"
    assert figure(results, keys, "ACC") > 80 and figure(results, keys, "EER") < 20  # 88 and 14
    for preset in ("builtin", "paper"):
        place = ["--home", toy / f"home {preset}"]
        run(
            "arasid",
            "enroll",
            "ann",
            *toy.glob("libri/dev-clean/0/1/*"),
            "--preset",
            preset,
            "--model",
            toy / f"builtin/exp/{preset}",
            *place,
        )
        assert (
            f'"model": "{preset}-'
            in run("arasid", "identify", toy / "libri/dev-clean/0/2/0-2-4.flac", "--json", *place).stdout
        )
