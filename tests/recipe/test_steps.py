import shutil
import sys

import numpy as np
import pytest
from helpers import ROOT, json_lines, run, tables, voice, voices_dir, wav

from arasid.recipe.data.tables import read_table


def pipeline(work, *jobs, first=0):
    conf, data, exp = work / "conf", work / "data", work / "exp"
    steps = [
        ["make_mfcc", "--config", conf / "frontend.conf", data / "background"],
        ["make_mfcc", "--config", conf / "frontend.conf", data / "test"],
        [
            "train_ubm",
            "--config",
            conf / "ubm.conf",
            "--frontend-config",
            conf / "frontend.conf",
            data / "background",
            exp / "ubm",
        ],
        [
            "identify",
            "--bank-config",
            conf / "bank.conf",
            exp / "ubm",
            data / "enroll",
            data / "test",
            exp / "identify",
        ],
    ]
    return [[f"steps/{name}.sh", *jobs, *rest] for name, *rest in steps[first:]]


def make_work(work, *jobs):
    shutil.copytree(ROOT / "conf", work / "conf")
    tables(work / "conf", **{"ubm.conf": "--num-gauss=16", "bank.conf": "--decay-factor=0.6\n--diffusion=0.4"})
    voices_dir(work / "data/background", range(10, 22), 9, 1)
    voices_dir(work / "data/enroll", (1, 2), 1, 8)
    voices_dir(work / "data/test", (1, 2), 2, first_take=1)
    return [
        run(*command, env={"ARASID_STAGE": str(stage)})
        for stage, command in zip((2, 2, 3, 6), pipeline(work, *jobs), strict=True)
    ]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps") / "my work"
    make_work(folder, "--nj", 1)
    return folder


@pytest.fixture
def edit():
    """Changes a file for one test."""
    originals = {}

    def change(path, text):
        originals.setdefault(path, path.read_text())
        path.write_text(text)

    yield change
    for path, text in originals.items():
        path.write_text(text)


@pytest.mark.parametrize(
    "jobs", [("--nj", 20), pytest.param(("--nj", 2, "--cmd", "utils/run.py --mem 1G"), marks=pytest.mark.slow)]
)
def test_results_do_not_depend_on_the_jobs(work, tmp_path, jobs):
    done = make_work(tmp_path / "other work", *jobs)
    assert ("using 2 jobs, not 20" in done[-1].stderr) == (jobs[1] == 20)
    for name in ("ubm/model.json", "identify/scores", "identify/results"):
        assert (tmp_path / "other work/exp" / name).read_text() == (work / "exp" / name).read_text()
    assert (
        "%ACC 100.00 [ 4 / 4 ] system=gmm bank=plate condition=clean\n" in (work / "exp/identify/results").read_text()
    )


def test_gathered_statistics_give_the_scores_of_the_audio(work, tmp_path):
    *identify, _ = pipeline(work)[-1]
    run("steps/gather_statistics.sh", *identify[1:5], tmp_path / "statistics")
    identify[1:1] = ["--statistics", tmp_path / "statistics"]
    run(*identify, tmp_path / "result")
    assert (tmp_path / "result/scores").read_text() == (work / "exp/identify/scores").read_text()
    identify[1:1] = ["--bank-opts", "--diffusion=0.2"]
    assert "another UBM, bank or enrolment" in run(*identify, tmp_path / "result", status=1).stderr


@pytest.mark.slow
def test_each_line_keeps_its_scores_and_its_figures_by_speaker(work):
    folder = work / "exp/identify"
    assert (folder / "scores.none").read_text() != (folder / "scores").read_text()
    assert run("utils/compute_eer.sh", folder / "scores.none", folder / "trials").stdout.startswith(
        "%EER 0.00 trials=8 "
    )
    assert "%ACC 100.00 [ 2 / 2 ] system=gmm bank=none condition=clean speaker=s2\n" in (folder / "per_spk").read_text()
    assert (folder / "confusion").read_text().count("    s2  0.0  2.0       0.0\n") == 2


def test_finished_work_is_not_done_again(work):
    assert "up to date" in run(*pipeline(work)[-1]).stderr


def test_an_edited_conf_file_names_the_stage_to_rerun(work, edit):
    edit(work / "conf/ubm.conf", "--num-gauss=8")
    said = run(*pipeline(work)[-1], status=1).stderr
    assert "ubm.conf has changed" in said
    assert "rerun from stage 3" in said


def test_another_conf_folder_is_not_called_an_edit(tmp_path):
    data = voices_dir(tmp_path / "data", (1,), 1)
    for name, count in (("a", 10), ("b", 11)):
        tables(tmp_path / name, **{"frontend.conf": f"--num-ceps={count}"})
    run("steps/make_mfcc.sh", "--config", tmp_path / "a/frontend.conf", data, env={"ARASID_CONF": f"{tmp_path}/a"})
    said = run("steps/train_ubm.sh", data, tmp_path / "ubm", env={"ARASID_CONF": f"{tmp_path}/b"}, status=1).stderr
    assert f"was made with {tmp_path}/a/frontend.conf, and {tmp_path}/b/frontend.conf differs" in said


def test_a_removed_utterance_names_the_stage_to_rerun(work, edit):
    for name in ("utt2spk", "wav.scp"):
        edit(work / "data/background" / name, (work / "data/background" / name).read_text().partition("\n")[2])
    assert "rerun from stage 2" in run(*pipeline(work)[-1], status=1).stderr


def test_a_missing_stage_is_named(work):
    assert "run stage 2" in run("steps/train_ubm.sh", work / "data/enroll", work / "exp/none", status=1).stderr
    assert (
        "run stage 3"
        in run("steps/train_extractor.sh", work / "exp/none", work / "data/test", work / "exp/x", status=1).stderr
    )


def test_the_command_line_gives_the_recipes_scores_whatever_conf_says_later(work, edit, tmp_path):
    run("steps/export_model.sh", "--bank-config", work / "conf/bank.conf", work / "exp/ubm", tmp_path / "model")
    edit(work / "conf/frontend.conf", "--num-ceps=5")
    for name in ("s1", "s2"):
        run(
            "arasid",
            "enroll",
            name,
            work / f"data/audio/{name}-0.wav",
            "--preset",
            "paper",
            "--model",
            tmp_path / "model",
        )
    shutil.rmtree(tmp_path / "model")
    clip, longer = work / "data/audio/s1-1.wav", work / "data/audio/s2-0.wav"
    answers = json_lines(run("arasid", "identify", clip, longer, clip, "--whole", "--json").stdout)
    rows = (line.split() for line in (work / "exp/identify/scores").read_text().splitlines())
    assert answers[0]["scores"] == pytest.approx(
        {name: float(score) for name, key, score in rows if key == "s1-1"}, abs=2e-4
    )
    assert answers[0] == answers[2]
    assert answers[0]["model"].startswith("paper-")


def test_bad_files_are_named_and_counted_and_the_rest_are_done(tmp_path):
    data = voices_dir(tmp_path / "data", (1, 2), 6, 1)
    wav(tmp_path / "audio/s1-0.wav", np.zeros(9000))
    wav(tmp_path / "audio/s2-0.wav", np.append(voice(1, 1), np.nan), subtype="FLOAT")
    tables(data, feats_scp="s1-1 theirs.ark:5\n")
    said = run("steps/make_mfcc.sh", data).stderr
    assert all(text in said for text in ("s1-0.wav", "s2-0.wav", "NaN", "2 of 12"))
    assert len(read_table(data / "feats.scp")) == 10
    assert next(data.glob(".backup/*/feats.scp")).read_text() == "s1-1 theirs.ark:5\n"


def test_a_failed_job_shows_its_log_and_spoils_nothing(work, tmp_path):
    silent = tables(
        tmp_path / "enroll",
        utt2spk="a s1\nb s2\n",
        wav_scp="".join(f"{n} {wav(tmp_path / 'z.wav', np.zeros(9000))}\n" for n in "ab"),
    )
    before = (work / "exp/identify/scores").read_text()
    said = run(
        "steps/identify.sh", work / "exp/ubm", silent, work / "data/test", work / "exp/identify", status=1
    ).stderr
    assert "log/enroll.1.log" in said
    assert "cannot enrol s1: there is no speech" in said
    assert (work / "exp/identify/scores").read_text() == before


def test_workers_are_forked_from_a_process_with_one_thread(tmp_path):
    """A worker that is forked while another thread starts can hang for ever in its next import."""
    script = """
import os, sys, threading
from pathlib import Path
from arasid.recipe.engine.parallel import Jobs, Launcher

threads = []
os.register_at_fork(before=lambda: threads.append(threading.active_count()))
jobs = Jobs(Launcher(2), Path(sys.argv[1]), Path(sys.argv[1]))
print(list(jobs.map("sizes", abs, [-1, 2])), max(threads, default=1))
jobs.close()
"""
    assert run(sys.executable, "-c", script, tmp_path).stdout == "[1, 2] 1\n"
