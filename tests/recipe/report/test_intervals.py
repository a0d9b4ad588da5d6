"""The bootstrap over speakers, against counting by hand and against populations whose true figures are known."""

from itertools import combinations

import numpy as np
import pytest
from crowds import crowd, identification, names, verification
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_curve

from arasid.recipe.report.resampling import Draws, difference, number_speakers
from arasid.recipe.report.results import count_line, parse_line
from arasid.scoring.metrics import chance_named, chance_right, rival_effects
from arasid.util.arrays import seeded


def printed(result):
    return tuple(map(float, parse_line(result.line)["ci95"].split("-")))


def test_the_percentage_is_exact_and_the_count_is_whole():
    assert count_line("ACC", 31.571, 32, "k=v") == "%ACC 98.66 [ 32 / 32 ] k=v"


@given(st.integers(0, 10**6), st.integers(2, 7), st.integers(2, 5))
def test_who_is_named_and_what_a_rival_does_are_those_of_listing_every_home(seed, people, size):
    scores = seeded(seed).integers(4, size=(5, people)).astype(float)
    scores[0], truth = np.nan, seeded(seed, 1).integers(people, size=5)
    named, effects = np.zeros(scores.shape), np.zeros(scores.shape)
    for row, talker in enumerate(truth):
        homes = list(combinations(set(range(people)) - {talker}, min(size, people) - 1))
        right = np.array([all(scores[row, talker] > scores[row, list(home)]) for home in homes])
        for person in range(people):
            members = ({talker, *home} for home in homes if person in (talker, *home))
            won = sum(all(scores[row, person] > scores[row, list(own - {person})]) for own in members)
            named[row, person] = won / len(homes)
            nudged = [1 + 1e-6 * (person in home) for home in homes]
            effects[row, person] = (np.average(right, weights=nudged) - right.mean()) / 1e-6
    assert chance_named(scores, truth, size) == pytest.approx(named)
    assert rival_effects(scores, truth, size) == pytest.approx(effects, abs=1e-5)


@pytest.mark.parametrize(("people", "decimals", "gain"), [(3, 0, 0), (4, 9, 9), (5, 9, -9), (8, 1, 0), (30, 9, 0)])
def test_each_draws_eer_is_that_of_its_weighted_trials(people, decimals, gain):
    scores, truth = crowd(seeded(people), people)
    scores[np.arange(len(truth)), truth] += gain
    rows, enrolled = np.indices(scores.shape).reshape(2, -1)
    values, tested, draws = scores.ravel().round(decimals), truth[rows], Draws(names(people), truth)
    found = draws.eer(values, enrolled == tested, enrolled, tested).values
    for counts, rate in zip(draws._counts.T[:25], found, strict=False):
        weights = counts[enrolled] * np.where(enrolled == tested, 1, counts[tested])
        if not weights[enrolled != tested].any():
            assert np.isnan(rate)
            continue
        alarm, hit, _ = roc_curve(enrolled == tested, values, sample_weight=weights)
        assert rate == pytest.approx(100 * np.interp(0, alarm + hit - 1, alarm), abs=0.15)


def test_the_interval_of_a_mean_is_students_when_speakers_are_normal():
    values = stats.norm.ppf((np.arange(15) + 0.5) / 15)
    found = Draws(names(15), np.arange(15)).mean(np.repeat(values, 50), np.repeat(np.arange(15), 50)).interval()
    assert found == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()), rel=0.12)


def test_a_few_tests_without_an_error_claim_no_more_than_a_binomial_would():
    truth = np.repeat(np.arange(30), 2)
    scores, exact = np.eye(30)[truth], stats.binomtest(60, 60).proportion_ci()
    low, high = printed(next(identification(scores, truth).results(intervals=True)))
    assert 100 * exact.low - 0.5 < low < 100 * exact.low and high == 100
    assert printed(verification(scores, truth, intervals=True)[0]) == (
        0,
        pytest.approx(100 - 100 * exact.low, abs=0.01),
    )


def coverage(people, runs, seed=0):
    """How often the intervals of %ACC, %EER and a paired difference of each hold the population's figure."""
    rng, truths, held = seeded("coverage", seed), [], []

    def systems(count):
        scores, truth = crowd(rng, count)
        return (scores, scores + rng.normal(0, 0.6, (count, count))[truth]), truth

    for _ in range(runs // 10):
        both, truth = systems(150)
        own = np.arange(150) == truth[:, None]
        rates = [roc_curve(own.ravel(), scores.ravel())[:2] for scores in both]
        truths.append(
            [[chance_right(s, truth, 4).mean() for s in both], [np.interp(0, a + h - 1, a) for a, h in rates]]
        )
    truths = [value for first, second in 100 * np.mean(truths, axis=0) for value in (first, second - first)]
    for _ in range(runs):
        both, truth = systems(people)
        accuracies = [next(identification(scores, truth).results(intervals=True)) for scores in both]
        rates = [verification(scores, truth, intervals=True)[0] for scores in both]
        ends = [
            own for a, b in (accuracies, rates) for own in (printed(a), difference(a.resampled, b.resampled).interval())
        ]
        held.append([low <= true <= high for true, (low, high) in zip(truths, ends, strict=True)])
    return np.mean(held, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(("people", "least"), [(5, 0.83), (10, 0.9), (40, 0.92)])
def test_intervals_hold_the_true_figure_about_19_times_in_20(people, least):
    held = coverage(people, 300)
    print(f"{people} speakers: %ACC, its difference, %EER, its difference: {held.round(3)}")
    assert (least < held).all() and held.mean() < 0.985


def test_a_paired_interval_finds_what_two_separate_ones_hide():
    scores, truth = crowd(seeded(1), 20)
    better = scores + 0.15 * (np.arange(20) == truth[:, None])
    first, second = (verification(own, truth)[0].resampled for own in (scores, better))
    assert first.interval()[0] < np.median(second.values) and difference(first, second).interval()[1] < 0
    assert difference(first, first).interval() == (0, 0)
    strangers = verification(better, truth, prefix="other")[0].resampled
    assert first.draws == second.draws != strangers.draws and difference(first, strangers).interval()[1] > 0


def test_lines_over_several_conditions_have_intervals_around_their_figures():
    scores, truth = crowd(seeded(2), 12)
    conditions = "clean", "3m", "3m snr=5"
    results = [
        *verification(scores, truth, conditions),
        *identification(scores, truth, 4, conditions).results(intervals=False),
    ]
    rows = [row for row in (parse_line(result.line) for result in results) if "ci95" in row]
    assert [(row["metric"], row.get("condition")) for row in rows] == [
        ("EER", "mean"),
        ("EER", "pooled"),
        ("TABLE1", None),
        ("ACC", "mean"),
    ]
    for row in rows:
        low, high = map(float, row["ci95"].split("-"))
        assert low < row["value"] < high


def test_one_talker_gives_no_interval_and_folds_are_one_person():
    scores, truth = crowd(seeded(3), 5)
    assert "ci95" not in next(identification(scores[truth == 0], truth[truth == 0]).results(intervals=True)).line
    people, (column,) = number_speakers(["b@1", "a", "b@2"])
    assert (people, column.tolist()) == (["a", "b"], [1, 0, 1])


def test_the_tables_for_each_talker_and_of_confusions():
    scores = np.array([[3, 2, 1], [2, 3, 1], [np.nan] * 3, [1, 2, 3], [1, 1, 2]])
    outcome = identification(scores, np.array([0, 0, 1, 1, 2]), 2)
    assert [line.partition(" system")[0] + line[-13:] for line in outcome.speaker_lines()] == [
        "%ACC 75.00 [ 2 / 2 ] speaker=s000",
        "%ACC 25.00 [ 0 / 2 ] speaker=s001",
        "%ACC 100.00 [ 1 / 1 ] speaker=s002",
    ]
    assert list(outcome.confusion_lines()) == [
        "# system=x condition=clean",
        "talker  s000  s001  s002  (nobody)",
        "  s000   1.5   0.5   0.0       0.0",
        "  s001   0.0   0.5   0.5       1.0",
        "  s002   0.0   0.0   1.0       0.0",
        "",
    ]
