"""Runs the model over a recording of any length, or forward over a live stream. It needs no members."""

from dataclasses import dataclass, replace

import numpy as np

from arasid.diarization.clustering import MergeOdds, first_clusters, merged, one_hot, pair_terms, with_misfits_apart
from arasid.diarization.hmm import Observations
from arasid.diarization.result import Diarization, Parts, parts_of
from arasid.diarization.segments import SegmentTable
from arasid.errors import require
from arasid.scoring.backends import Backend
from arasid.scoring.conversation import ConversationModel, log_odds
from arasid.systems.model import Model
from arasid.systems.shipped import conversation_model
from arasid.util.arrays import RATE, Array, pieces, unit_length

BATCH = 300
"""Segments that are clustered together: about five minutes of talk."""
MOST_RECALLED, EXEMPLARS = 12, 40
LIVE_SEGMENTS, LONGEST_MEMORY = 200, 3600 * RATE
MOST_SPEAKERS = 50
NOBODY = np.zeros(0, int)


def check_speakers(speakers: int | None) -> None:
    require(speakers is None or 1 <= speakers <= MOST_SPEAKERS, f"--speakers is a number from 1 to {MOST_SPEAKERS}")


@dataclass(frozen=True)
class Diarizer:
    backend: Backend
    model: ConversationModel
    least_odds: float = 0.0
    """Two clusters are one person above these log-odds."""
    judge: MergeOdds | None = None
    """Stands in for the model's merge weights while those are being fitted."""

    @staticmethod
    def of(model: Model) -> "Diarizer":
        """For a model that `follows_voices`."""
        assert model.system.vectors
        return Diarizer(model.system.vectors.backend, conversation_model(model))

    def voiceprints(self, table: SegmentTable) -> Array:
        return self.backend.voiceprints(table.embedding.astype(np.float32))

    def observe(self, table: SegmentTable, known: Array = NOBODY) -> Observations:
        return Observations(table, self.voiceprints(table), self.model.hmm, known)

    def _odds(self, seen: Observations, posteriors: Array) -> Array:
        return log_odds(pair_terms(seen, posteriors), self.model.merge)

    def cluster(self, seen: Observations, earlier: Array, fewest: int = 1, most: int = 0) -> Array:
        """Posteriors (rows, clusters). The first rows start from the `earlier` labels."""
        start = first_clusters(seen, earlier, fewest)
        posteriors = merged(seen, start, self.judge or self._odds, self.least_odds, fewest, most)
        return posteriors if most or self.judge else with_misfits_apart(seen, posteriors, self._odds)

    def _exemplars(self, table: SegmentTable, labels: Array, batch: Array, everyone: bool) -> Array:
        """Some rows outside `batch` of each cluster that is most like part of it. `labels` are -1 where not known."""
        others = np.where((np.arange(len(labels)) < batch[0]) | (np.arange(len(labels)) > batch[-1]), labels, -1)
        order = np.argsort(others, kind="stable")
        clusters = [own for own in np.split(order, 1 + np.flatnonzero(np.diff(others[order]))) if others[own[0]] >= 0]
        each = [own[np.linspace(0, len(own) - 1, min(EXEMPLARS, len(own)), dtype=int)] for own in clusters]
        if len(each) > MOST_RECALLED and not everyone:
            means = unit_length(np.array([table.embedding[own].mean(axis=0, dtype=np.float32) for own in each]))
            likeness = np.sort(self.voiceprints(table[batch]) @ self.backend.voiceprints(means).T, axis=0)[-3:].sum(0)
            present = np.isin([others[own[0]] for own in each], labels[batch])
            each = [each[n] for n in np.lexsort((-likeness, ~present))[: max(MOST_RECALLED, present.sum())]]
        return np.concatenate([NOBODY, *each])

    def labels(self, table: SegmentTable, speakers: int | None = None, batch_size: int = BATCH) -> Array:
        """Each row's cluster. Each batch is clustered beside exemplars of the voices before it."""
        labels, batches = np.full(len(table), -1), pieces(np.arange(len(table)), batch_size)
        for batch in batches:
            recalled = self._exemplars(table, labels, batch, bool(speakers))
            seen = self.observe(table[np.append(recalled, batch)], labels[recalled])
            most = speakers if speakers and batch is batches[-1] else 0
            found = self.cluster(seen, seen.known, speakers or 1, most).argmax(axis=1)
            # A cluster that holds earlier voices takes the label of one of them.
            names, renamed = labels.max() + 1 + np.arange(found.max() + 1), np.arange(labels.max() + 1)
            names[found[: len(recalled)]] = seen.known
            renamed[seen.known] = names[found[: len(recalled)]]
            labels[: batch[0]], labels[batch] = renamed[labels[: batch[0]]], names[found[len(recalled) :]]
        return labels

    def with_candidates(self, table: SegmentTable, speakers: int | None) -> Diarization:
        """Each batch is then heard again beside exemplars from all of the recording."""
        labels, each = self.labels(table, speakers, BATCH), []
        for batch in pieces(np.arange(len(table)), BATCH):
            rows = np.append(recalled := self._exemplars(table, labels, batch, bool(speakers)), batch)
            seen, names = self.observe(table[rows], labels[recalled]), np.unique(labels[rows])
            posteriors = seen.refined(one_hot(labels[rows]), 1, len(names))
            own = parts_of(seen, posteriors, self.model, len(recalled))
            labels[rows] = names[posteriors.argmax(axis=1)]
            each.append(Parts(rows[own.segment], names[own.cluster], own.terms, rows[own.neighbours]))
        parts, names = Parts.joined(each), np.unique(labels)
        parts = replace(parts, cluster=names.searchsorted(parts.cluster))
        return Diarization(table, parts, names.searchsorted(labels), self.model)

    def diarize(self, table: SegmentTable, speakers: int | None = None) -> Diarization:
        """`speakers` is how many people there are, if that is known."""
        found = self.with_candidates(table, None)
        if speakers and len(found.parts.segment):  # what is no speech must not take one of their places
            found = self.with_candidates(table[np.unique(found.parts.segment)], speakers)
        return found.without_unlikely_seconds()


class OnlineDiarizer:
    """The same model over the last few minutes of speech, carried on from where it was."""

    def __init__(self, diarizer: Diarizer) -> None:
        self._diarizer, self._labels, self._since_start = diarizer, NOBODY, 0
        self._recent: SegmentTable | None = None

    def add(self, fresh: SegmentTable) -> Diarization:
        """Of the segments that are remembered, which end in the `fresh` ones."""
        table = fresh
        if self._recent:
            stale = np.sum(fresh.start[-1] - self._recent.end > LONGEST_MEMORY)
            forgotten = max(stale, len(self._recent) + len(fresh) - LIVE_SEGMENTS)
            table, self._labels = SegmentTable.joined([self._recent[forgotten:], fresh]), self._labels[forgotten:]
        self._since_start += len(fresh)
        if 4 * self._since_start > len(table):  # nothing else parts two people who were joined on little evidence
            self._labels, self._since_start = NOBODY, 0
        seen = self._diarizer.observe(table)
        posteriors = self._diarizer.cluster(seen, self._labels)
        self._recent, self._labels = table, posteriors.argmax(axis=1)
        model = self._diarizer.model
        return Diarization(table, parts_of(seen, posteriors, model, 0), self._labels, model).without_unlikely_seconds()
