"""`Diarization`: who speaks in each segment and how surely, from which turns and names follow without the audio."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arasid.diarization.hmm import Observations, forward_backward
from arasid.diarization.segments import SegmentTable
from arasid.scoring.conversation import ConversationModel, log_odds
from arasid.util.arrays import RATE, Array, logit, unit_length
from arasid.util.intervals import Interval

NEIGHBOURS = 6
STRAY_ODDS = 1.0  # leaving out a quiet word is worse than keeping a breath
LEAST_VOICE_ODDS = -0.7  # of speech, on average: barks are loud and alike, so the regression takes them for a person
LONGEST_PAUSE_IN_TURN_S = 0.5
FEWEST_VOICE_S = 1.4


@dataclass(frozen=True)
class Parts:
    """A row for each person in each segment: none where it is no speech, and two where people overlap."""

    segment: Array
    cluster: Array
    terms: Array
    """The evidence (rows, terms) that this cluster's person speaks in it."""
    neighbours: Array
    """Shaped (rows, `NEIGHBOURS`): the segments of its cluster that sound most like it, or itself again."""

    @property
    def likeness(self) -> Array:
        """The segment's cosine with the rest of the cluster."""
        return self.terms[:, 0]

    @property
    def second(self) -> Array:
        """Whether it is the less likely of two people at once."""
        return self.terms[:, -1] > 0

    def __getitem__(self, rows: Array) -> "Parts":
        return Parts(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def joined(each: Sequence["Parts"]) -> "Parts":
        return Parts(*(np.concatenate([getattr(own, field.name) for own in each]) for field in fields(Parts)))


def stray_terms(table: SegmentTable, labels: Array, likeness: Array) -> Array:
    """The evidence (rows, terms) that a row is no speech. Barks and clatter form clusters, doubted throughout.

    `likeness` is as `Observations.likeness` gives it.
    """
    of_cluster = np.bincount(labels, table.seconds * table.speech) / np.bincount(labels, table.seconds)
    with_own = likeness[np.arange(len(labels)), labels]
    return np.column_stack([logit(table.speech), logit(of_cluster)[labels], with_own, table.faintness])


def _second_clusters(seen: Observations, labels: Array, likelihoods: Array) -> Array:
    """For each row, who else would be speaking: someone who does just before or after, or else the next best."""
    rows, bonus = np.arange(len(labels)), np.zeros(likelihoods.shape)
    clear, near = ~seen.table.overlapped, seen.table.pause_before <= LONGEST_PAUSE_IN_TURN_S
    before = np.maximum.accumulate(np.where(clear | ~near, rows, 0))
    after = np.minimum.accumulate(np.where(clear | ~np.append(near[1:], False), rows, len(rows))[::-1])[::-1]
    bonus[rows, labels[before]] = bonus[rows, labels[after]] = np.ptp(likelihoods) + 1
    bonus[rows, labels] = -np.inf
    return (likelihoods + bonus).argmax(axis=1)


def parts_of(seen: Observations, posteriors: Array, model: ConversationModel, first: int) -> Parts:
    """For the rows from `first` on. Segments and clusters are numbered as in `seen` and `posteriors`."""
    table, labels, likelihoods = seen.table, posteriors.argmax(axis=1), seen.log_likelihoods(posteriors)
    counts = posteriors.sum(axis=0)
    exact = forward_backward(likelihoods, seen.changes, counts / counts.sum())
    likeness = seen.likeness(labels)
    doubts = stray_terms(table, labels, likeness)
    spoken = np.flatnonzero((log_odds(doubts, model.stray) < STRAY_ODDS) & (doubts[:, 1] > LEAST_VOICE_ODDS))
    spoken = spoken[spoken >= first]
    shared = spoken[table.overlapped[spoken] & (len(counts) > 1)]
    rows = np.append(spoken, shared)
    clusters = np.append(labels[spoken], _second_clusters(seen, labels, likelihoods)[shared])
    fits = likelihoods / seen.weights[:, None]
    usual_fit = np.median(fits[np.arange(len(labels)), labels])
    terms = [
        likeness[rows, clusters],
        logit(exact[rows, clusters]),
        np.arcsinh(fits[rows, clusters] - usual_fit),
        np.log(table.seconds[rows]),
        np.log(np.minimum(counts, 40))[clusters],
        table.overlap[rows],
        clusters != labels[rows],
    ]
    alike = np.where(clusters[:, None] == labels, seen.points[rows] @ unit_length(seen.points).T, -np.inf)
    alike[np.arange(len(rows)), rows] = np.inf
    nearest = np.argsort(-alike, axis=1)[:, np.minimum(np.arange(NEIGHBOURS), len(labels) - 1)]
    nearest = np.where(np.take_along_axis(alike, nearest, 1) > -np.inf, nearest, rows[:, None])
    return Parts(rows, clusters, np.column_stack(terms), nearest)


class Turn(NamedTuple):
    """`start` and `end` count samples."""

    start: int
    end: int
    channel: int
    parts: Array
    """Its rows in `Diarization.parts`."""


@dataclass(frozen=True)
class Diarization:
    segments: SegmentTable
    parts: Parts
    clusters: Array
    """Each segment's, counted from 0."""
    model: ConversationModel

    @cached_property
    def belonging(self) -> Array:
        """(7): for each part, the log-odds that its cluster's person speaks in it."""
        return log_odds(self.parts.terms, self.model.belonging)

    @cached_property
    def clean_seconds(self) -> Array:
        """For each segment; next to nothing where people overlap."""
        return self.segments.seconds * np.where(self.segments.overlapped, 1e-3, 1)

    @cached_property
    def seconds(self) -> Array:
        """Of each cluster's speech."""
        return np.bincount(self.parts.cluster, self.segments.seconds[self.parts.segment], self.clusters.max() + 1)

    @cached_property
    def is_voice(self) -> Array:
        """For each cluster, whether it is long enough to stand for a person. Most others are a laugh or a word."""
        return (self.seconds > 0) & (self.seconds >= min(FEWEST_VOICE_S, self.seconds.max() / 10))

    @cached_property
    def voices(self) -> dict[int, int]:
        """Those clusters' numbers, from 1 in order of first speaking."""
        in_order = self.parts.cluster[np.argsort(self.segments.start[self.parts.segment], kind="stable")]
        return {own: n for n, own in enumerate(dict.fromkeys(in_order[self.is_voice[in_order]].tolist()), 1)}

    def without_unlikely_seconds(self) -> "Diarization":
        """A second person in an overlap is kept only if they probably speak through most of it."""
        return self.of(np.flatnonzero(~self.parts.second | (self.belonging > 0)))

    def of(self, wanted: Array) -> "Diarization":
        """With just these parts."""
        return replace(self, parts=self.parts[wanted])

    @cached_property
    def clean(self) -> dict[int, list[Interval]]:
        """For each of the `voices`' clusters, in seconds: where its person probably speaks, and nobody else does."""
        sure, found = (self.belonging > 0) & ~self.segments.overlapped[self.parts.segment], defaultdict(list)
        for own in (turn.parts for turn in self.turns(sure) if sure[turn.parts[0]]):
            first, last = self.parts.segment[own[[0, -1]]]
            start, end = int(self.segments.start[first]), int(self.segments.end[last])
            found[self.parts.cluster[own[0]]].append((start / RATE, end / RATE))
        return {cluster: found[cluster] for cluster in self.voices}

    def turns(self, kinds: Array | int = 0) -> list[Turn]:
        """Runs of parts of one cluster and one of the `kinds`, which has a value for each part."""
        return sorted(self._turns(np.broadcast_to(kinds, self.parts.segment.shape)), key=lambda turn: turn[:3])

    def _turns(self, kinds: Array) -> Iterator[Turn]:
        if not len(kinds):
            return
        rows = np.unique(self.parts.segment)
        rows = rows[np.lexsort((self.segments.start[rows], self.segments.channel[rows]))]
        places = np.zeros(len(self.segments), int)
        places[rows], spoken = np.arange(len(rows)), self.segments[rows]
        # Detectors miss the soft ends of words, so a short pause is shared between the segments beside it.
        bridged = spoken.pause_before <= LONGEST_PAUSE_IN_TURN_S
        starts = np.where(bridged, (spoken.start + np.roll(spoken.end, 1)) // 2, spoken.start)
        ends = np.where(np.roll(bridged, -1), np.roll(starts, -1), spoken.end)
        order = np.lexsort((places[self.parts.segment], self.parts.cluster))
        place = places[self.parts.segment[order]]
        same = (np.diff(self.parts.cluster[order]) == 0) & (kinds[order][1:] == kinds[order][:-1])
        breaks = 1 + np.flatnonzero(~(same & (np.diff(place) == 1) & bridged[place[1:]]))
        for parts, own in zip(np.split(order, breaks), np.split(place, breaks), strict=True):
            yield Turn(int(starts[own[0]]), int(ends[own[-1]]), int(spoken.channel[own[0]]), parts)
