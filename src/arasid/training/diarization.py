"""Fits the numbers of a `ConversationModel` that need no members, leaving each corpus out of its own fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np
from scipy.fft import dct
from scipy.optimize import minimize
from scipy.special import log_softmax

from arasid.diarization.clustering import one_hot, pair_terms
from arasid.diarization.diarizer import NOBODY, Diarizer
from arasid.diarization.hmm import Observations, neighbour_scatters, precision_terms, precisions, transition_terms
from arasid.diarization.result import Diarization, stray_terms
from arasid.errors import require
from arasid.scoring.backends import Backend
from arasid.scoring.conversation import SpeakerHmm, log_odds
from arasid.training.heard import HeardConversation
from arasid.training.regression import Examples, fit_log_odds
from arasid.util.arrays import Array, seeded

T = TypeVar("T")
R = TypeVar("R")

Tagged: TypeAlias = Sequence[tuple[str, T]]
"""Each item with its corpus."""

ALL = ""
"""Stands for the fit that leaves nothing out."""
SPECTRUM_RIDGE = 0.03
EXCERPTS, LIKELIEST_PAIRS = 3, 6


def left_out_fits(items: Tagged[T], fit: Callable[[list[T]], R]) -> dict[str, R]:
    """For each corpus, a fit to the others; and for `ALL`, a fit to every one. A lone corpus is fitted to itself."""
    corpora = dict.fromkeys(corpus for corpus, _ in items)
    fits = {ALL: fit([item for _, item in items])}
    for name in corpora:
        fits[name] = fit([item for corpus, item in items if corpus != name]) if len(corpora) > 1 else fits[ALL]
    return fits


def _whitening(talks: Sequence[HeardConversation]) -> Array:
    """Leaves out the level, and gives one person a variance of 1 in all."""
    basis, departures = dct(np.eye(talks[0].table.spectrum.shape[1]), norm="ortho")[:, 1:], []
    for talk in talks:
        for talker in np.unique(talk.talker[talk.pure]):
            own = talk.table.spectrum[talk.pure & (talk.talker == talker)] @ basis
            departures.append(own - own.mean(axis=0))
    variances, directions = np.linalg.eigh(np.cov(np.vstack(departures).T))
    scales = (variances + SPECTRUM_RIDGE * variances.mean()) ** -0.5
    return (basis @ directions * scales / np.sqrt(variances @ scales**2)).astype(np.float32)


def _with_variances(hmm: SpeakerHmm, talks: Sequence[HeardConversation], voiceprints: Sequence[Array]) -> SpeakerHmm:
    """By their moments."""
    scatters = [
        [
            neighbour_scatters(t.table, own, precisions(t.table, hmm.precision))
            for t, own in zip(talks, stream, strict=True)
        ]
        for stream in (voiceprints, [talk.table.spectrum @ hmm.whitening for talk in talks])
    ]
    hmm, between = replace(hmm, scatters=np.array([np.median(np.concatenate(own)) for own in scatters])), []
    for talk, own in zip(talks, voiceprints, strict=True):
        seen = Observations(talk.table, own, hmm, NOBODY)
        if (shares := one_hot(talk.talker) * seen.weights[:, None]).shape[1] > 1:
            sums = (np.square(shares.T @ values).sum(axis=1) for values in seen.streams)
            between.append([own @ (1 / shares.sum(axis=0)) / shares.sum() for own in sums])
    require(between, "no conversation has two people who are heard; give more speakers or more conversations")
    return replace(hmm, spreads=np.median(between, axis=0))


def _with_weights(hmm: SpeakerHmm, talks: Sequence[HeardConversation], voiceprints: Sequence[Array]) -> SpeakerHmm:
    """The sharpnesses and precisions under which each segment's talker is likeliest, given the other segments."""
    most, rows = max(talk.spoken.shape[1] for talk in talks), []
    for talk, own in zip(talks, voiceprints, strict=True):
        seen, truth, used = (
            Observations(talk.table, own, hmm, NOBODY),
            one_hot(talk.talker),
            talk.pure | talk.table.overlapped,
        )
        each = (seen.stream_likelihoods(truth) / seen.weights[:, None]).transpose(1, 0, 2)
        padded = np.pad(each, ((0, 0), (0, 0), (0, most - truth.shape[1])), constant_values=-1e3)
        rows.append((padded[used], truth.argmax(axis=1)[used], precision_terms(talk.table)[used]))
    likelihoods, talkers, terms = map(np.concatenate, zip(*rows, strict=True))

    def loss(logs: Array) -> float:
        scaled = np.exp(logs[:2]) @ likelihoods * np.exp(terms @ logs[2:])[:, None]
        return -log_softmax(scaled, axis=1)[np.arange(len(talkers)), talkers].mean()

    bounds = [(0, 5)] * 2 + [(-2, 2)] * terms.shape[1]
    logs = minimize(loss, np.append(np.log(hmm.sharpnesses), hmm.precision), bounds=bounds, tol=1e-6).x
    return replace(hmm, sharpnesses=np.exp(logs[:2]), precision=logs[2:])


def fit_hmm(backend: Backend, talks: Sequence[HeardConversation]) -> SpeakerHmm:
    """The variances and the weights depend on each other, so each is fitted twice."""
    voiceprints = [backend.voiceprints(talk.table.embedding.astype(np.float32)) for talk in talks]
    changes = [
        Examples(transition_terms(talk.table)[1:], np.diff(talk.talker) != 0, talk.speech[1:] * talk.speech[:-1])
        for talk in talks
    ]
    hmm = SpeakerHmm(_whitening(talks), np.zeros(3), np.ones(2), np.ones(2), np.full(2, 10), fit_log_odds(changes))
    for _ in range(2):
        hmm = _with_weights(_with_variances(hmm, talks, voiceprints), talks, voiceprints)
    return hmm


def merge_examples(diarizer: Diarizer, talk: HeardConversation, *, by_truth: bool) -> Iterator[Examples]:
    """The likeliest pairs at each merge, in a conversation and in excerpts of it, and whether each is one person.

    A first round merges `by_truth`. A second lets the fitted weights merge, and so learns from their mistakes.
    """
    found: list[Examples] = []

    def judge(seen: Observations, posteriors: Array) -> Array:
        terms, talkers = pair_terms(seen, posteriors), talk.main_talkers(seen.table, posteriors)
        same, pairs = talkers[:, None] == talkers, np.triu_indices(len(talkers), 1)
        odds = terms[..., 1] if by_truth else log_odds(terms, diarizer.model.merge)
        top = np.argsort(-odds[pairs])[:LIKELIEST_PAIRS]
        found.append(Examples(terms[pairs][top], same[pairs][top], np.ones(len(top))))
        return np.where(same, odds, -np.inf) if by_truth else odds

    judged = replace(diarizer, judge=judge, least_odds=-1)
    for own in (talk, *talk.excerpts(EXCERPTS, seeded("excerpts", len(talk.table), by_truth))):
        judged.labels(own.table, None, len(own.table) // 3 if own is talk and not by_truth else len(own.table))
    yield from found


def stray_examples(diarizer: Diarizer, talk: HeardConversation) -> Examples:
    labels = np.unique(diarizer.labels(talk.table), return_inverse=True)[1]
    terms = stray_terms(talk.table, labels, diarizer.observe(talk.table).likeness(labels))
    return Examples(terms, talk.speech < 0.1, talk.table.seconds)


def parts_are_right(talk: HeardConversation, found: Diarization, talkers: Array) -> Array:
    """Whether most of each part's speech is by its cluster's item of `talkers`, who may be someone who is away."""
    rows, who = talk.rows_of(found.segments)[found.parts.segment], talkers[found.parts.cluster]
    spoken = np.where(who < talk.spoken.shape[1], talk.spoken[rows, np.minimum(who, talk.spoken.shape[1] - 1)], 0)
    return spoken > talk.speech[rows] / 2


def belonging_examples(talk: HeardConversation, found: Diarization) -> Examples:
    talkers = talk.main_talkers(found.segments, one_hot(found.clusters))
    return Examples(
        found.parts.terms, parts_are_right(talk, found, talkers), found.segments.seconds[found.parts.segment]
    )
