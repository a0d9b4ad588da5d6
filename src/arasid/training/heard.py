"""Simulated conversations as a model hears them: embedded segments, with the truth of who speaks in each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.optimize import linear_sum_assignment

from arasid.diarization.changes import SHORTEST, change_terms
from arasid.diarization.clustering import one_hot
from arasid.diarization.segmenter import RECORDED, Segmenter
from arasid.diarization.segments import SegmentTable, SpeechRegion, cut_and_embed
from arasid.diarization.sound import FRAME
from arasid.diarization.speech import SegmentationNetwork
from arasid.systems.base import SpeakerModel
from arasid.systems.model import Model
from arasid.training.conversations import Conversation
from arasid.training.regression import Examples
from arasid.util.arrays import Array

CHANGE_TOLERANCE = 3  # frames


@dataclass(frozen=True)
class HeardConversation:
    corpus: str
    table: SegmentTable
    spoken: Array
    """The share (segments, talkers) of each segment in which each talker speaks."""
    speakers: Sequence[SpeakerModel]
    """The talkers' enrolments, and then those of some who are like them and are away."""

    def __getitem__(self, rows: Array) -> "HeardConversation":
        return replace(self, table=self.table[rows], spoken=self.spoken[rows])

    @cached_property
    def speech(self) -> Array:
        """The share of each segment in which anyone speaks."""
        return np.minimum(self.spoken.sum(axis=1), 1)

    @cached_property
    def talker(self) -> Array:
        """Who speaks most in each segment."""
        return self.spoken.argmax(axis=1)

    @cached_property
    def pure(self) -> Array:
        """Whether each segment is nearly all its talker's speech."""
        return self.spoken.max(axis=1) > np.maximum(0.6, 0.85 * self.spoken.sum(axis=1))

    def rows_of(self, table: SegmentTable) -> Array:
        """Where some of its segments are."""
        return self.table.start.searchsorted(table.start)

    def main_talkers(self, table: SegmentTable, posteriors: Array) -> Array:
        """For each cluster of those segments. One that is mostly no speech gets the number after the talkers'."""
        shares = np.column_stack([self.spoken, (1 - self.speech) / 3])[self.rows_of(table)]
        return ((posteriors * table.seconds[:, None]).T @ shares).argmax(axis=1)

    def confusion(self, clusters: Array) -> tuple[float, float]:
        """The seconds that are in another's voice, less those that the cuts alone put there; and all the seconds."""
        seconds = self.spoken * self.table.seconds[:, None]
        shared, total = one_hot(clusters).T @ seconds, seconds.max(axis=1).sum()
        return total - shared[linear_sum_assignment(-shared)].sum(), total

    def turns(self, count: int, rng: np.random.Generator) -> list["HeardConversation"]:
        """Some of its turns, as if each were a file of its own."""
        each = np.split(np.arange(len(self.table)), 1 + np.flatnonzero(np.diff(self.talker)))
        return [self[each[row]] for row in rng.permutation(len(each))[:count]]

    def excerpts(self, count: int, rng: np.random.Generator) -> Iterator["HeardConversation"]:
        """Some of the talkers for some of the time, as in a short file or the start of a live stream."""
        talkers = self.spoken.shape[1]
        for _ in range(count):
            kept = rng.permutation(talkers)[: talkers if rng.random() < 0.5 else rng.integers(talkers) + 1]
            if len(rows := np.flatnonzero(np.isin(self.talker, kept))) > 8:
                size = len(rows) if rng.random() < 0.4 else round(8 * (len(rows) / 8) ** rng.random())
                yield self[rows[rng.integers(len(rows) - size + 1) :][:size]]


def change_examples(talk: Conversation, model: Model, network: SegmentationNetwork | None) -> list[Examples]:
    """For each region of speech, its frames' evidence, and whether the talker changes near them."""
    alone = talk.speaking.sum(axis=0) == 1
    nearest = talk.speaking.argmax(axis=0)[distance_transform_edt(~alone, return_indices=True)[1][0]]
    changes = np.roll(nearest, CHANGE_TOLERANCE) != np.roll(nearest, -CHANGE_TOLERANCE)

    def examples(region: SpeechRegion) -> tuple[int, Callable[[], Examples]]:
        inner = np.arange(SHORTEST, len(region.activity) - SHORTEST + 1)
        terms = change_terms(region.magnitudes, region.activity)[inner]
        found = Examples(terms, changes[region.start // FRAME + inner], np.ones(len(inner)))
        return len(region.activity), lambda: found

    return Segmenter(examples, model, network, 1, RECORDED).whole([talk.samples[:, None]])


def hear(
    talk: Conversation, model: Model, network: SegmentationNetwork | None, change: Array
) -> tuple[SegmentTable, Array] | None:
    """A `HeardConversation`'s `table` and `spoken`, or None if no speech is found."""
    assert model.system.vectors
    cut = partial(cut_and_embed, model.system.vectors, change)
    if not (regions := Segmenter(cut, model, network, 1, RECORDED).whole([talk.samples[:, None]])):
        return None
    table, totals = SegmentTable.joined(regions), np.cumsum(np.pad(talk.speaking, ((0, 0), (1, 0))), axis=1).T
    first, last = table.start // FRAME, table.end // FRAME
    return table, (totals[last] - totals[first]) / (last - first)[:, None]
