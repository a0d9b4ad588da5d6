from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.svm import SVR

from arasid import ArasidError
from arasid.models.gmm import AdaptedModels, Gmm, map_offsets
from arasid.models.ivector import Extractor, ExtractorSettings
from arasid.models.plda import Plda, PldaSettings, moments, plda_pass
from arasid.models.svm import KERNEL_WIDTH, Classifier, Svm
from arasid.models.ubm_training import UbmSettings, maximise, train_ubm_on
from arasid.scoring.backends import AsNorm, LdaPlda
from arasid.scoring.nap import Nap, draw_cohort
from arasid.storage import folders
from arasid.util.arrays import seeded


def random_gmm(count, dimension=4):
    rng = seeded("gmm", count)
    return Gmm(
        rng.dirichlet(np.full(count, 5)),
        rng.normal(0, 2, (count, dimension)),
        rng.uniform(0.5, 1.5, (count, dimension)),
    )


def draw(gmm, count):
    rng = seeded("frames")
    chosen = rng.choice(len(gmm.weights), count, p=gmm.weights)
    return rng.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen])).astype(np.float32)


def joint(gmm, frames, means=None):
    means = gmm.means if means is None else means
    return np.log(gmm.weights) + norm.logpdf(frames[:, None], means, np.sqrt(gmm.variances)).sum(axis=2)


def test_statistics_equal_scipys_densities():
    gmm = random_gmm(19)
    frames = draw(gmm, 3000)
    totals = logsumexp(joint(gmm, frames), axis=1)
    posteriors, found = np.exp(joint(gmm, frames) - totals[:, None]), gmm.statistics(frames, second_order=True)
    assert found.log_likelihood == pytest.approx(totals.sum(), rel=1e-4)
    np.testing.assert_allclose(gmm.posteriors(frames), posteriors, atol=1e-4)
    for sums, values in ((found.counts, np.ones(len(frames))), (found.first, frames), (found.second, frames**2)):
        np.testing.assert_allclose(sums, posteriors.T @ values, rtol=3e-3, atol=0.1)


def test_ubm_em_never_lowers_the_likelihood():
    frames, gmm, history = draw(random_gmm(8), 5000), random_gmm(6), []
    for _ in range(15):
        statistics = gmm.statistics(frames, second_order=True)
        history.append(statistics.log_likelihood)
        gmm = maximise(statistics, gmm)
    assert all(later > earlier - 0.05 for earlier, later in pairwise(history))
    assert history[-1] > history[0] + 1000


def test_splitting_recovers_a_planted_mixture():
    planted = Gmm(np.full(4, 0.25), np.array([[-9.0, 0], [-3, 1], [3, -1], [9, 0]]), np.ones((4, 2)))
    gmm = train_ubm_on(draw(planted, 20_000), UbmSettings(4, 20))
    np.testing.assert_allclose(gmm.means[np.argsort(gmm.means[:, 0])], planted.means, atol=0.1)


def test_adapted_scores_equal_map_means_scored_in_full():
    ubm = random_gmm(5)
    enrolment, test = draw(ubm, 200) + 0.5, draw(ubm, 1500) + 0.4
    statistics = ubm.statistics(enrolment)
    share = (statistics.counts / (statistics.counts + 10))[:, None]
    means = share * statistics.first / statistics.counts[:, None] + (1 - share) * ubm.means
    expected = np.mean(logsumexp(joint(ubm, test, means), axis=1) - logsumexp(joint(ubm, test), axis=1))
    offsets = map_offsets(statistics.counts, ubm.centred(statistics.counts, statistics.first), 10)
    assert AdaptedModels(ubm, [offsets[None], 0 * offsets[None]]).score([test])[0] == pytest.approx(
        [expected, 0], abs=1e-4
    )


def test_many_tests_at_once_are_each_scored_on_their_frames_five_best_gaussians(monkeypatch):
    """In blocks of frames that cut through tests or end with them, and in several blocks of models."""
    monkeypatch.setattr(AdaptedModels, "FRAMES_AT_ONCE", 150)
    monkeypatch.setattr(AdaptedModels, "RATIOS_AT_ONCE", 1200)
    ubm = random_gmm(12)
    tests = np.split(draw(ubm, 700), [1, 150, 470, 480])
    offsets = seeded("offsets").normal(0, 0.3, (19, *ubm.means.shape)).astype(np.float32)

    def on_top_five(test, means):
        top = np.argsort(joint(ubm, test), axis=1)[:, -5:]
        return logsumexp(np.take_along_axis(joint(ubm, test, means), top, 1), axis=1).mean()

    adapted = ubm.means + offsets * ubm.deviations
    expected = [[on_top_five(test, means) - on_top_five(test, ubm.means) for means in adapted] for test in tests]
    np.testing.assert_allclose(AdaptedModels(ubm, [offsets]).score(tests), expected, atol=1e-4)


def planted_statistics(rank):
    rng = seeded("planted")
    loadings, counts = rng.normal(0, 0.5, (6, 5, rank)), rng.uniform(5, 40, (400, 6))
    shifts = np.einsum("cdr,ur->ucd", loadings, rng.normal(size=(400, rank)))
    centred = counts[..., None] * shifts + np.sqrt(counts)[..., None] * rng.normal(size=shifts.shape)
    return loadings, counts.astype(np.float32), centred.astype(np.float32)


@pytest.mark.parametrize("rank", [1, 3, 4])
def test_extractor_em_climbs_and_recovers_a_planted_subspace(rank):
    loadings, counts, centred = planted_statistics(rank)
    extractor, history = Extractor.random((6, 5), ExtractorSettings(rank), 400), []
    for _ in range(10):
        sums = extractor.accumulate([(counts[:150], centred[:150]), (counts[150:], centred[150:])])
        history.append(sums.objective)
        extractor = extractor.maximise(sums)
    assert all(later > earlier - 0.1 for earlier, later in pairwise(history))
    assert subspace_angles(extractor.loadings.reshape(30, rank), loadings.reshape(30, rank)).max() < 0.08


def test_an_ivector_is_the_closed_form_posterior_mean():
    loadings, counts, centred = planted_statistics(3)
    matrix = loadings.reshape(30, 3)
    expected = np.linalg.solve(np.eye(3) + matrix.T * np.repeat(counts[0], 5) @ matrix, matrix.T @ centred[0].ravel())
    np.testing.assert_allclose(
        Extractor(loadings.astype(np.float32)).extract(counts[:1], centred[:1])[0], expected, rtol=1e-4
    )


def test_plda_scores_equal_the_gaussian_ratio():
    rng = seeded("plda")
    mean, (left, right), (a, b) = rng.normal(size=4), rng.normal(size=(2, 4)), rng.normal(size=(2, 4, 6))
    between, total = a @ a.T, a @ a.T + b @ b.T
    same = multivariate_normal.logpdf(
        np.append(left, right), np.tile(mean, 2), np.block([[total, between], [between, total]])
    )
    apart = multivariate_normal.logpdf([left, right], mean, total).sum()
    assert Plda.from_covariances(mean, between, b @ b.T).scorer(left[None])(right[None]) == pytest.approx(same - apart)


def test_plda_em_climbs_to_the_planted_covariances():
    rng, speakers = seeded("plda em"), np.repeat(np.arange(2000), 4)
    vectors = rng.normal(0, [3, 1, 0.1], (2000, 3))[speakers] + rng.normal(size=(8000, 3))
    loadings, residual, history = np.eye(3), 2 * np.eye(3), []
    for _ in range(10):
        loadings, residual, objective = plda_pass(loadings, residual, *moments(vectors, speakers)[1:])
        history.append(objective)
    assert all(later >= earlier for earlier, later in pairwise(history))
    assert Plda.train(vectors, speakers, 30).between == pytest.approx([9, 1, 0.01], rel=0.1, abs=0.05)


def test_too_little_data_is_capped_regularised_and_said(caplog):
    vectors = seeded("few").normal(size=(15, 100))
    vectors[:, 7] = 1
    backend = LdaPlda.train(vectors, np.repeat(np.arange(5), 3), PldaSettings(50))
    assert backend.lda.shape == (100, 4)
    assert np.isfinite(backend.plda.scorer(backend.project(vectors))(backend.project(vectors))).all()
    assert "capped from 50 to 4" in caplog.text
    assert "regularised" in caplog.text
    with pytest.raises(ArasidError, match="two or more utterances"):
        LdaPlda.train(vectors, np.arange(15), PldaSettings())


def test_stored_machines_agree_with_scikit_learn():
    features = seeded("svm").normal(size=(200, 3))
    expected = SVR(C=1, gamma=KERNEL_WIDTH / 3, epsilon=0.08).fit(features, features[:, 0] ** 2).predict(features[:5])
    assert list(map(Svm.fit(features, features[:, 0] ** 2), features[:5])) == pytest.approx(expected, abs=1e-4)
    classifier = Classifier.fit(features, np.digitize(features[:, 0], [-0.5, 0.5]))
    assert [classifier(np.array([x, 0, 0])) for x in (-1.5, 0, 1.5)] == [0, 1, 2]


def test_nap_turns_down_a_planted_nuisance():
    rng, speakers = seeded("nuisance"), np.repeat(np.arange(60), 10)
    vectors = (rng.normal(size=(60, 50))[speakers] + rng.normal(0, [20] + [0.5] * 49, (600, 50))).astype(np.float32)

    def batches():
        return iter([(vectors[:300], speakers[:300]), (vectors[300:], speakers[300:])])

    nap = Nap.train(batches, 5)
    assert abs(nap.directions[0, 0]) > 0.99
    for backend in (nap, AsNorm(nap, nap.project(draw_cohort(batches, 30)))):
        (scores,) = backend.scorer(backend.enrolled_side(backend.project(vectors[::10])))(vectors[1::10])
        assert scores.argmax(axis=0).tolist() == list(range(60))


def test_plda_takes_vectors_as_long_as_supervectors():
    rng, speakers = seeded("long"), np.repeat(np.arange(20), 6)
    vectors = rng.normal(size=(20, 3000))[speakers] + rng.normal(size=(120, 3000))
    tested = np.arange(120) % 6 == 0
    backend = LdaPlda.train(vectors[~tested], speakers[~tested], PldaSettings(10))
    (scores,) = backend.scorer(backend.enrolled_side(backend.project(vectors[1::6])))(vectors[tested])
    assert (scores.argmax(axis=0) == np.arange(20)).mean() > 0.9


def test_stored_models_come_back_and_damage_is_named(tmp_path):
    large = Extractor(seeded("big").standard_normal((60, 50, 400), np.float32))
    for compact, tolerance in ((False, 0), (True, 0.03)):
        folders.save(tmp_path, large, compact=compact)
        np.testing.assert_allclose(folders.load(tmp_path, Extractor).loadings, large.loadings, atol=tolerance)
    with pytest.raises(ArasidError, match="not 'gmm'"):
        folders.load(tmp_path, Gmm)
    (tmp_path / "arrays.npz").write_bytes((tmp_path / "arrays.npz").read_bytes()[:999])
    with pytest.raises(ArasidError, match="damaged"):
        folders.load(tmp_path, Extractor)
    (tmp_path / "model.json").write_text('{"format": 4}')
    with pytest.raises(ArasidError, match="newer"):
        folders.load(tmp_path, Extractor)
