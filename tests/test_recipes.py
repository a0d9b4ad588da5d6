"""Whole recipes: the synthetic one as it ships, and the others at toy size."""

import re
import shutil

import pandas as pd
import pytest
from helpers import ROOT, json_lines, provided, run, tables, voice, wav

from arasid.recipe.archives import read_archive

pytestmark = pytest.mark.slow

TOY = {
    "ubm": "--num-gauss=16",
    "bank": "--wet-dry-mix=0.4\n--decay-factor=0.6\n--diffusion=0.2,0.6\n--rt60=0.5\n--distance=2",
    "test_rooms": "--num-responses=2",
    "rt_rooms": "--rt60=0.39,0.87,1.41\n--num-responses=1",
    "overlap": "--num-examples=128\n--num-epochs=1",
    "rt_estimator": "--num-examples=200",
    "ivector": "--ivector-dim=10\n--num-iters=2",
    "conditions": "--num-gauss=8\n--ivector-dim=10",
}


def figure(results, keys, metric):
    return float(
        re.search(
            rf"^%{metric} ([\d.]+) (?:\[ \d+ / \d+ \] )?{re.escape(keys)}(?: minDCF\S+ Cllr\S+)?$", results, re.M
        )[1]
    )


@pytest.fixture(scope="module")
def synthetic(tmp_path_factory):
    work = tmp_path_factory.mktemp("synthetic") / "my work"
    assert "synthetic" in run("./run.sh", "--work", work).stderr
    return work


def test_the_synthetic_recipe_runs_whole(synthetic):
    results = (synthetic / "exp/RESULTS").read_text()
    assert "SYNTHETIC" in results
    assert figure(results, "system=gmm bank=plate condition=mean", "ACC") > 85
    for system in ("gmm", "ivector"):
        baseline, matched = (
            figure(results, f"system={system} setup={s} condition=mean", "EER") for s in ("baseline", "rt-matched")
        )
        assert matched < baseline
    table = pd.read_csv(synthetic / "exp/results.tsv", sep="\t")
    assert len(table) == results.count("\n%")
    assert {path.name for path in (synthetic / "exp/plots").iterdir()} == {
        "accuracy.png",
        "eer.png",
        "det_rt.png",
        "margins.png",
    }


@pytest.mark.parametrize("export", ["gmm", "ivector", "gmm-rt-matched", "four-condition"])
def test_each_export_serves_the_command_line(synthetic, tmp_path, export):
    run("./run.sh", "--work", synthetic, "--stage", 8, "--export", export)
    voices = synthetic / "corpus/synthetic"
    run("arasid", "enroll", "ann", *(voices / f"voice00/{n}.wav" for n in range(4)), "--model", synthetic / "exp/model")
    run("arasid", "verify", "ann", voices / "voice00/0.wav")
    # Models of a dozen synthetic voices are weak, so a few of the seven strangers may pass.
    strangers = [voices / f"voice{number:02d}/7.wav" for number in range(3, 24, 3)]
    answers = json_lines(run("arasid", "identify", *strangers, "--whole", "--json").stdout)
    unknown = [answer["file"] for answer in answers if answer["decision"] == "unknown"]
    assert len(unknown) >= 3
    run("arasid", "verify", "ann", unknown[0], status=1)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A folder with a small conf/, a LibriSpeech of synthetic voices, measured-like rooms, and a top-level run."""
    folder = tmp_path_factory.mktemp("toy") / "a folder"
    shutil.copytree(ROOT / "conf", folder / "conf")
    for name, lines in TOY.items():
        with (folder / f"conf/{name}.conf").open("a") as file:
            file.write(lines)
    for number in range(16):
        for chapter, take in ((1, 0), (1, 1), (1, 2), (1, 3), (2, 4)):
            part = "dev-clean" if number < 4 else "train-clean-100"
            wav(folder / f"libri/{part}/{number}/{chapter}/{number}-{chapter}-{take}.flac", voice(number, 4.5, take))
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
    assert figure(results, "system=gmm bank=plate condition=far rooms=measured", "ACC") > 25
    assert figure(results, "system=gmm setup=baseline condition=trials", "EER") == 0
    assert len((toy / "top/exp/verify/trials/scores.gmm.baseline").read_text().splitlines()) == 4
    assert str(toy) not in results
    assert "holds another corpus" in run("./run.sh", "--work", toy / "top", status=1).stderr


def test_slurm_gives_the_results_of_a_local_run(toy, cluster):
    options = ["--corpus", toy / "libri", "--conf", toy / "conf", "--work", toy / "slurm", "--nj", 2]
    run("./run.sh", *options, "--cmd", "utils/slurm.py --mem 3G", env=cluster)
    assert list((toy / "slurm/exp/ubm/log/q").glob("accumulate.*.out"))
    for name in (
        "identify/ubm_distant/scores",
        "identify/plda_distant/scores",
        "verify/rt/results",
        "model/model.json",
    ):
        assert (toy / "slurm/exp" / name).read_text() == (toy / "top/exp" / name).read_text()


def test_a_network_joins_stages_6_and_7_and_is_exported_with_thresholds(toy):
    network = provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")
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
    )
    results = (toy / "top/exp/RESULTS").read_text()
    for backend in ("", " backend=plda"):
        assert figure(results, f"system=neural bank=plate condition=mean{backend}", "ACC") > 25
        assert figure(results, f"system=neural setup=four-condition condition=mean{backend}", "EER") < 50
    assert next(read_archive(toy / "top/exp/neural/embeddings/embedding.ark", 1))[1].shape == (192,)
    clip = toy / "libri/dev-clean/0/1/0-1-0.flac"
    run("arasid", "enroll", "ann", clip, "--model", toy / "top/exp/model")
    run("arasid", "verify", "ann", clip, "--guest-rate", 0.05)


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


def test_lab_tables_in_a_simulated_lab(toy):
    results, _ = example(
        toy, "lab", "--background", toy / "libri", "--top", toy / "top", "--gaussians", 16, "--large-gaussians", 32
    )
    assert "SIMULATED" in results
    assert "system=ivector bank=plate condition=6m features=cmn-warp gaussians=32 table=8" in results


def test_chains_on_a_stand_in(toy):
    results, _ = example(
        toy,
        "chains",
        "--dataset",
        "librispeech",
        "--corpus",
        toy / "libri/train-clean-100",
        "--rooms",
        toy / "rooms",
        "--snrs",
        10,
    )
    assert all(
        text in results
        for text in ("stand-in", "%TABLE1", "rooms=same protocol=paper", "snr=10", "rooms=measured", "rooms=unseen")
    )


def test_the_builtin_recipe_trains_a_model_that_enrols(toy):
    own = {
        "examples": "--density=1",
        "network": "--channels=16",
        "builtin": "--num-gauss=8\n--supervector-rank=5\n--network-rank=5\n--example-stride=1",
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
    )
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
