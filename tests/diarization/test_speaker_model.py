"""The speaker model against brute force, and against made-up voices."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from helpers import same_partition
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import multivariate_normal

from arasid.diarization import diarizer as diarizer_module
from arasid.diarization.changes import LONGEST, SHORTEST, segment_starts
from arasid.diarization.clustering import one_hot, similarities, ward
from arasid.diarization.diarizer import Diarizer, OnlineDiarizer
from arasid.diarization.hmm import forward_backward
from arasid.diarization.segments import SegmentTable
from arasid.scoring.backends import Cosine
from arasid.scoring.conversation import log_odds
from arasid.systems.shipped import shipped_conversation
from arasid.training.regression import Examples, fit_log_odds
from arasid.util.arrays import RATE, seeded, sigmoid, unit_length


@pytest.fixture(scope="module")
def diarizer():
    return Diarizer(Cosine(), shipped_conversation(True))


def made_up(diarizer, people):
    """A segment of 1.5 s for each item of `people`, about as noisy as real ones across a room."""
    rng, count = seeded("segments"), len(people)
    voices = np.array([seeded("person", own).normal(size=192 + 63) for own in people])
    embedding = unit_length(voices[:, :192] + 0.5 * seeded("room").normal(size=192) + rng.normal(size=(count, 192)))
    spectrum = (
        (0.7 * voices[:, 192:] + rng.normal(size=(count, 63))) / 10 @ np.linalg.pinv(diarizer.model.hmm.whitening)
    )
    start, none = 2 * RATE * np.arange(count), np.zeros(count)
    columns = start, start + 3 * RATE // 2, none.astype(int), embedding, np.zeros((count, 3)), spectrum
    return SegmentTable(*columns, speech=none + 1, overlap=none.copy(), change=none)


def test_forward_backward_sums_over_every_path():
    rng = seeded("paths")
    logs, changes, priors = rng.normal(0, 2, (5, 3)), rng.random(5), np.array([0.5, 0.3, 0.2])
    expected = np.zeros((5, 3))
    for path in product(range(3), repeat=5):
        steps = [(1 - changes[n]) * (path[n] == path[n - 1]) + changes[n] * priors[path[n]] for n in range(1, 5)]
        expected[range(5), path] += priors[path[0]] * np.prod(steps) * np.exp(logs[range(5), path].sum())
    np.testing.assert_allclose(forward_backward(logs, changes, priors), expected / expected[0].sum(), rtol=1e-9)


def test_a_likelihood_is_the_gaussians_expected_under_the_other_rows(diarizer):
    table = made_up(diarizer, [0, 1, 0, 0, 1, 2, 0])
    seen = diarizer.observe(replace(table, end=table.end - 2000 * np.arange(7)))
    posteriors, values, weights = seeded(0).dirichlet(np.ones(3), 7), seen.streams[1], seen.weights
    found, size = seen.stream_likelihoods(posteriors)[1], values.shape[1]
    for row, state in np.ndindex(7, 3):
        shares = posteriors[:, state] * weights * (np.arange(7) != row)
        precision = 1 / seen.hmm.spreads[1] + shares.sum()
        noise = multivariate_normal(cov=np.eye(size) / size / weights[row])
        ratio = noise.logpdf(values[row] - shares @ values / precision) - noise.logpdf(values[row])
        assert size * found[row, state] == pytest.approx(ratio - size * weights[row] / precision / 2)


@pytest.mark.parametrize("seed", range(3))
def test_wards_clusters_are_scipys(seed):
    points = seeded(seed).normal(size=(40, 6))
    assert same_partition(ward(points, 5).tolist(), fcluster(linkage(points, "ward"), 5, "maxclust").tolist())


@pytest.mark.parametrize("noise", [0.01, 0.05])
def test_the_corrected_cosine_is_the_true_voices_whatever_the_noise(noise):
    voices = np.repeat([np.eye(400)[0], 0.6 * np.eye(400)[0] + 0.8 * np.eye(400)[1]], 10, axis=0)
    voiceprints = unit_length(voices + noise * seeded(noise).standard_normal(voices.shape))
    assert similarities(voiceprints, one_hot(np.arange(20) // 10))[1][0, 1] == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("count", [1, 2, 8])
def test_the_number_of_voices_is_found(diarizer, count):
    people = np.repeat(seeded(count).permutation(np.arange(48) % count), 3).tolist()
    assert same_partition(diarizer.diarize(made_up(diarizer, people)).clusters.tolist(), people)


def test_someone_who_speaks_once_gets_a_voice(diarizer):
    people = [n // 3 % 2 for n in range(150)]
    people[70] = 2
    assert same_partition(diarizer.diarize(made_up(diarizer, people)).clusters.tolist(), people)


@pytest.mark.parametrize("speakers", [None, 13])
def test_voices_last_across_batches_however_many_come_between(diarizer, monkeypatch, speakers):
    monkeypatch.setattr(diarizer_module, "BATCH", 40)
    monkeypatch.setattr(diarizer_module, "MOST_RECALLED", 5)
    people = ["host" if n // 5 % 2 else f"visitor {n // 20 % 12}" for n in range(300)]
    found = diarizer.diarize(made_up(diarizer, people), speakers)
    assert same_partition(found.clusters.tolist(), people)
    assert found.seconds.sum() == pytest.approx(1.5 * len(people))


def test_run_forward_it_ends_where_a_file_does_and_forgets_the_oldest(diarizer):
    people, online = [n // 4 % 3 for n in range(240)], OnlineDiarizer(diarizer)
    table = made_up(diarizer, people)
    *_, found = (online.add(table[first : first + 4]) for first in range(0, 240, 4))
    assert same_partition(found.clusters.tolist(), people[-diarizer_module.LIVE_SEGMENTS :])


def test_an_overlap_is_both_neighbours(diarizer):
    table = made_up(diarizer, [0] * 10 + [1] * 10 + [2] * 10)
    table.embedding[10], table.overlap[10] = unit_length(table.embedding[9] + table.embedding[11]), 1
    found = diarizer.diarize(table)
    assert sorted(found.voices[own] for own in found.parts.cluster[found.parts.segment == 10]) == [1, 2]
    assert all(not start < 20.5 < end for own in found.clean.values() for start, end in own)


def test_a_scrap_beside_a_long_voice_is_no_voice(diarizer):
    table = made_up(diarizer, [0] * 20 + [1])
    table = replace(table, end=np.append(table.end[:-1], table.start[-1] + RATE))
    assert [len(diarizer.diarize(own).voices) for own in (table, table[-1:])] == [1, 1]


@given(st.integers(1, 300), st.integers(0, 99))
def test_segments_are_neither_too_short_nor_too_long(frames, seed):
    rng = seeded(seed)
    starts = segment_starts(rng.normal(-5, 1.5, frames), np.repeat(rng.random(frames) < 0.2, 10)[:frames])
    lengths = np.diff([*starts, frames])
    assert starts[0] == 0 and lengths.min() >= min(SHORTEST, frames) and lengths.max() <= LONGEST


def test_the_regression_recovers_true_weights_from_shares():
    terms, true = seeded(0).normal(3, 2, (5000, 2)), np.array([1.0, -0.5, -1])
    examples = Examples(terms, sigmoid(log_odds(terms, true)), np.ones(5000))
    np.testing.assert_allclose(fit_log_odds([examples]), true, atol=0.02)
