from itertools import combinations, product

import numpy as np
import pytest
from helpers import run, tables
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from arasid import ArasidError
from arasid.diarization.hmm import viterbi
from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.trials import join_scores, resolve_trials
from arasid.rooms.blind import RoomEstimate
from arasid.scoring.calibration import Calibration, fit_llr
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.scoring.fusion import Fusion
from arasid.scoring.metrics import chance_right, verification_figures
from arasid.systems.multicondition import SETUPS, condition_ranges, select
from arasid.util.arrays import seeded

TABLE_1 = np.array([[1.66, 3.41, 3.37, 3.39, 3.40], [0.69, 2.78, 2.86, 2.87, 2.92], [2.78, 2.77, 2.79, 2.33, 2.28]])


@pytest.mark.parametrize(
    ("fusion", "expected"),
    [
        (Fusion("top", 1), [3.41, 2.92, 2.79]),
        (Fusion("top", 3), [10.2, 8.65, 8.34]),
        (Fusion("top-above", 3, 2.8), [10.2, 8.65, 0]),
        (Fusion("vote", threshold=2.8), [4, 3, 0]),
    ],
)
def test_fusions_give_the_papers_table_1(fusion, expected):
    assert fusion(TABLE_1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.1, 0.5], ("speaker", 1)),
        ([0.4, 0.5], ("undecided", None)),
        ([-0.1, -2], ("unknown", None)),
        ([0.1], ("speaker", 0)),
    ],
)
def test_the_papers_two_thresholds(scores, expected):
    assert Thresholds().decide(Evidence(np.array(scores), np.zeros(len(scores)))) == Verdict(*expected, 0.0)


def gaussian_trials(separation, count=200_000):
    targets = np.arange(count) % 2 == 0
    return seeded(separation).normal(separation * targets), targets


def test_eer_and_cllr_have_their_closed_forms():
    assert verification_figures(*gaussian_trials(2)).eer == pytest.approx(norm.cdf(-1), abs=0.003)
    tied = verification_figures(np.zeros(8), np.arange(8) < 4)
    assert (tied.eer, tied.min_dcf, tied.cllr) == pytest.approx((0.5, 1, 1))
    one_miss = verification_figures(np.array([0.0, 2, 3, 4, 1, 1.5]), np.arange(6) < 4)
    assert one_miss.min_dcf == pytest.approx(0.25)
    assert verification_figures(np.array([0.0, 1]), np.array([True, False])).eer == 1


def test_calibration_finds_the_true_likelihood_ratio():
    scores, targets = gaussian_trials(2)
    slopes, offset = fit_llr(scores[:, None], targets, 1e-8)
    assert (slopes[0], offset) == pytest.approx((2, -2), abs=0.04)
    shift = seeded("quality").uniform(-1, 1, (len(scores), 1))
    calibration = Calibration.fit(scores[:, None] + shift, shift, targets)
    assert calibration(np.array([[1.5], [0.5]]), np.array([[0.5], [-0.5]])) == pytest.approx([0, 0], abs=0.1)


def test_accuracy_is_the_mean_over_every_possible_home():
    scores = seeded("homes").integers(5, size=(20, 7)).astype(float)
    scores[3] = np.nan
    expected = [
        np.mean([row[0] > row[list(others)].max() for others in combinations(range(1, 7), 3)]) for row in scores
    ]
    assert chance_right(scores, np.zeros(20, int), 4) == pytest.approx(expected)


@given(st.integers(0, 999))
def test_viterbi_finds_the_best_of_all_paths(seed):
    evidence, costs = seeded(seed).normal(size=(5, 3)), seeded(seed, "cost").uniform(0, 2, 5)

    def worth(path):
        return evidence[np.arange(5), path].sum() - costs[1:] @ (np.diff(path) != 0)

    assert worth(viterbi(evidence, costs)) == pytest.approx(max(map(worth, product(range(3), repeat=5))))


def test_each_setup_picks_its_condition_from_the_estimate():
    times = [0.39, 0.63, 0.87, 1.04, 2.03]
    assert [select(setup, RoomEstimate(0.9, True, 2), times) for setup in SETUPS] == [
        "clean",
        "rt0.87",
        "reverberant",
        "medium",
    ]
    assert {select(setup, RoomEstimate(0.1, False, 0), times) for setup in SETUPS} == {"clean"}
    assert [condition_ranges(times)[name] for name in ("low", "medium", "high")] == [
        (0.39, 0.63),
        (0.87,),
        (1.04, 2.03),
    ]


def test_scores_join_trials_on_ids_and_not_on_lines(tmp_path):
    tables(tmp_path, scores="ab c -1\r\n\r\na\tbc 2", trials="\ufeffa bc target\nab c nontarget\n")
    scores, targets = join_scores(tmp_path / "scores", tmp_path / "trials")
    assert (scores.tolist(), targets.tolist()) == ([2, -1], [True, False])
    assert run("utils/compute_eer.sh", tmp_path / "scores", tmp_path / "trials").stdout.startswith("%EER 0.00 ")


@pytest.mark.parametrize(
    ("scores", "trials", "message"),
    [
        ("", "a b target", "no scores"),
        ("a b 1", "a b target", "both target and non-target"),
        ("a b 1\na c 0", "a b target\na c nontarget\na x target\na y target", "2 of 4 trials have no score"),
        ("a b 1", "", "holds no trials"),
        ("a b 1,5", "a b target", "not a number"),
    ],
)
def test_bad_score_files_give_a_reason(tmp_path, scores, trials, message):
    tables(tmp_path, scores=scores, trials=trials)
    assert message in run("utils/compute_eer.sh", tmp_path / "scores", tmp_path / "trials", status=1).stderr


def test_a_lift_holds_for_its_own_member_alone():
    verdicts = [Thresholds(3, 1).decide(Evidence(np.array(own), np.array([4, 0]))) for own in ([6, 0], [8, 0], [0, 6])]
    assert verdicts == [Verdict("unknown", None, 7), Verdict("speaker", 0, 7), Verdict("speaker", 1, 3)]


def test_voxceleb_paths_and_absent_utterances(tmp_path):
    utterances = [Utterance(f"s-v-{n}", "s", f"/corpus/s/v/{n}.flac") for n in (1, 2)]
    tables(
        tmp_path, vox="1 s/v/1.wav s/v/2.wav\n", kaldi="s s-v-1 target\ns gone target\ns lost target\ns s-v-2 target"
    )
    assert resolve_trials(tmp_path / "vox", {}, utterances) == [("s-v-1", "s-v-2", True)]
    with pytest.raises(ArasidError, match=r"2 of 4 trials .* 'gone'"):
        resolve_trials(tmp_path / "kaldi", {"s": []}, utterances)
