"""utils/compare.sh, utils/plot_det.sh, and what steps/report.sh keeps for them."""

import os
import shutil

import numpy as np
import pytest
from crowds import crowd, identification, verification
from helpers import ROOT, run, tables
from scipy.special import ndtri

from arasid import ArasidError
from arasid.recipe.engine.step import making
from arasid.recipe.report import det, plots
from arasid.recipe.report.results import Result, parse_line, with_keys, write_results
from arasid.recipe.report.verification import det_curve
from arasid.recipe.steps import compare, plot_det, report
from arasid.scoring.metrics import error_rates
from arasid.util.arrays import seeded


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Work folders: `b` is a little better than `a` on the same people, and `c` is `b` on other people."""
    folder, (scores, truth) = tmp_path_factory.mktemp("runs"), crowd(seeded(1), 20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARASID_ROOT", str(ROOT))
        for module, name in ((det, "plot_det"), (plots, "plot_accuracy")):
            patch.setattr(module, name, lambda *_, **__: None)
        for name, gain, people, command in (("a", 0, "s", ""), ("b", 0.2, "s", "\n--rooms=/x"), ("c", 0.2, "t", "")):
            conf, own = shutil.copytree(ROOT / "conf", folder / name / "conf"), scores + gain * np.eye(20)[truth]
            with (conf / "ubm.conf").open("a") as file:
                file.write("--num-gauss=2" * bool(gain))
            with making("score", result := folder / name / "exp/scored", [], {"the_gain": gain}) as step:
                accuracy = identification(own, truth, 4, ("clean", "3m")).results(intervals=False)
                write_results(step.output, [*accuracy, *verification(own, truth, ("clean", "3m"), people)])
            options = {"about": folder / "none", "conf": conf, "keys": "corpus=x", "command": f"./run.sh{command}"}
            report.run(result.parent, [result], **options)
    return folder


def differences(text):
    rows = [parse_line(line) for line in text.splitlines() if line.startswith("%")]
    return {(row["metric"], row.get("condition")): row for row in rows}


def test_results_name_their_commit_their_settings_and_a_stand_in(runs):
    lines = (runs / "b/exp/RESULTS").read_text().splitlines()
    assert lines[0] == "# ./run.sh --rooms $ROOMS" and lines[1].startswith("# commit ")
    assert "# ubm.conf --num-gauss=2 (default 256)" in lines
    assert all("corpus=x" in line for line in lines if line.startswith("%"))
    assert with_keys("%EER 1 a=1 Cllr=2 ci95=0-1", "a=2 b=3") == "%EER 1 a=1 b=3 Cllr=2 ci95=0-1"


def test_two_runs_give_their_settings_and_every_lines_paired_difference(runs):
    printed = run("utils/compare.sh", runs / "a", runs / "b/exp").stdout
    assert printed.splitlines()[1:3] == ["# ubm.conf --num-gauss: 256 -> 2", "# --rooms: (default) -> /x"]
    before, after = (differences((runs / name / "exp/RESULTS").read_text()) for name in "ab")
    found = differences(printed)
    assert found.keys() == before.keys() and "paired=false" not in printed
    for name, row in found.items():
        low, high = map(float, row["ci95"].split(".."))
        assert row["value"] == pytest.approx(after[name]["value"] - before[name]["value"])
        assert low < row["value"] < high
        assert name[1] != "mean" or (low > 0 if name[0] == "ACC" else high < 0)
    costs = [float(own["EER", "mean"]["Cllr"]) for own in (before, after, found)]
    assert costs[2] == pytest.approx(costs[1] - costs[0])


def test_other_people_give_a_wider_interval_and_say_so(runs, capsys):
    compare.run(runs / "a", runs / "c")
    row = differences(capsys.readouterr().out)["EER", "mean"]
    assert row["paired"] == "false" and float(row["ci95"].split("..")[1]) > 0


def test_two_lines_of_one_run_and_two_steps_folders(runs, capsys):
    compare.run(runs / "a", runs / "a", from_keys="condition=clean", to_keys="condition=3m")
    found, own = differences(capsys.readouterr().out), differences((runs / "a/exp/RESULTS").read_text())
    assert list(found) == [("ACC", None), ("EER", None)]
    assert found["EER", None]["value"] == pytest.approx(own["EER", "3m"]["value"] - own["EER", "clean"]["value"])
    compare.run(runs / "a/exp/scored", runs / "b/exp/scored")
    printed = capsys.readouterr().out
    assert "# score --the-gain: 0 -> 0.2\n" in printed and "ci95" in differences(printed)["ACC", "3m"]


def test_a_published_file_as_windows_saves_it_has_differences_and_no_intervals(runs, tmp_path, capsys):
    text = (runs / "a/exp/RESULTS").read_text() + "%NEW 1.0 kind=other\n"
    tables(tmp_path, RESULTS="\ufeff" + text.replace("\n", "\r\n"))
    compare.run(tmp_path / "RESULTS", runs / "b")
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("# B: ubm.conf --num-gauss=2", "A keeps no draws", "Only A has 1 "))
    assert differences(printed)["ACC", "mean"]["value"] > 0 and "ci95" not in printed


@pytest.mark.slow
def test_a_report_that_is_older_than_the_scores_is_pointed_out(runs, tmp_path):
    work = shutil.copytree(runs / "a", tmp_path / "a")
    shutil.copy(work / "exp/RESULTS", work)
    os.utime(work / "exp/RESULTS", (0, 0))
    done = run("utils/compare.sh", work / "RESULTS", runs / "a")
    assert "scored was made after" in done.stderr and "settings are the same" in done.stdout
    assert {row["ci95"] for row in differences(done.stdout).values()} == {"+0.00..+0.00"}


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "holds no results"), ("", "no result line"), ("%ACC x", "not a result line"), ("%X 1 a=b", "same keys")],
)
def test_what_cannot_be_compared_is_refused(runs, tmp_path, text, message):
    tables(tmp_path, **({} if text is None else {"RESULTS": text}))
    with pytest.raises(ArasidError, match=message):
        compare.run(runs / "a", tmp_path)


def test_a_det_curve_keeps_few_points_and_normal_scores_give_a_straight_line():
    targets = np.arange(200_000) % 2 == 0
    scores = seeded("det").normal(size=len(targets)) + 3 * targets
    miss, alarm = ndtri(curve := det_curve(scores, targets).astype(float))
    shown = (curve > 0.005).all(axis=0)
    assert curve.shape[1] < 2000 and shown.sum() > 100
    assert miss[shown] + alarm[shown] == pytest.approx(-3, abs=0.1)
    few = np.array(error_rates(scores[:9], targets[:9]))
    assert det_curve(scores[:9], targets[:9]) == pytest.approx(few)


def test_a_report_draws_the_systems_together_and_each_by_condition(tmp_path, monkeypatch):
    drawn = {}
    monkeypatch.setattr(det, "plot_det", lambda panels, path, *_, **__: drawn.update({path.name: panels}))
    tests = "clean rooms=a/b", "rt1 rooms=a/b", "pooled rooms=a/b", "far rooms=real", "clean rooms=a/b select=oracle"
    det.plot_results(
        [Result(f"%EER 1 system={s} condition={c}", None, f"{s} {c}") for s in "xy" for c in tests], tmp_path, "det"
    )
    assert drawn == {
        "det.png": {f"condition={c}": {f"system={s}": f"{s} {c}" for s in "xy"} for c in tests[2:4]},
        "det_by_condition_rooms=a_b.png": {
            f"system={s}": {c: f"{s} {c} rooms=a/b" for c in ("clean", "rt1")} for s in "xy"
        },
    }
    tests = "trials room=1", "trials room=2", "trials mic=1"
    det.plot_results([Result(f"%EER 1 system=x condition={c}", None, c) for c in tests], tmp_path, "alone")
    assert {title: list(own.values()) for title, own in drawn["alone.png"].items()} == {
        "system=x by room": ["trials room=1", "trials room=2"],
        "system=x by mic": ["trials mic=1"],
    }


@pytest.mark.slow
def test_any_score_file_is_drawn_whole_or_by_condition(tmp_path, monkeypatch):
    tables(tmp_path, trials="1 a t\n0 b t\n1 b u\n0 a u\n", conditions="t near\nu far\n", few="t near\n")
    scores = [
        tables(tmp_path / name, scores=f"b u {last}\na t 2\nb t 0\na u 1\n") / "scores"
        for name, last in (("$x$", 3), ("y", -1))
    ]
    run("utils/plot_det.sh", *scores, tmp_path / "trials", tmp_path / "det.svg")
    assert all(text in (tmp_path / "det.svg").read_text() for text in ("/scores, EER 0.00%", "y/scores, EER 50.00%"))
    drawn = {}
    monkeypatch.setattr(plot_det, "plot_det", lambda panels, path, *_, **__: (drawn.update(panels), path.touch()))
    plot_det.run(scores[1:], tmp_path / "trials", tmp_path / "det.png", conditions=tmp_path / "conditions")
    assert {name: curve.max(axis=0).min() for name, curve in drawn["scores, EER 50.00%"].items()} == {
        "far": 1,
        "near": 0,
    }
    with pytest.raises(ArasidError, match="no condition for the test 'u'"):
        plot_det.run(scores, tmp_path / "trials", tmp_path / "det.png", conditions=tmp_path / "few")
    with pytest.raises(ArasidError, match="must end in"):
        plot_det.run(scores[:1], scores[1], tmp_path / "trials")
