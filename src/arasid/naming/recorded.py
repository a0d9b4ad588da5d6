"""Answers for a recording, which come when it has all been heard."""

import numpy as np

from arasid.diarization.diarizer import Diarizer
from arasid.diarization.result import Diarization
from arasid.diarization.segmenter import RECORDED, embedding_segmenter
from arasid.diarization.segments import SegmentTable
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.naming.voices import VoiceEvidence, named_turns
from arasid.util.arrays import Array


def answers_of(
    found: Diarization, household: Household, guest_rate: float | None, file: str, first_channel: int = 0
) -> list[Answer]:
    """Needs no audio, so it can be done again whenever the members change."""
    turns = named_turns(VoiceEvidence(found, household, np.arange(len(found.belonging))), guest_rate)
    return [own.answer(household, file, first_channel, found.voices.get(own.cluster)) for own in turns]


class RecordedScene:
    """Segments one scene as it comes, and keeps only the embeddings."""

    def __init__(
        self, household: Household, guest_rate: float | None, speakers: int | None, file: str, scene: slice
    ) -> None:
        self._household, self._guest_rate, self._speakers, self._place = (
            household,
            guest_rate,
            speakers,
            (file, scene.start),
        )
        self._segmenter = embedding_segmenter(
            household.model, household.segmentation, scene.stop - scene.start, RECORDED
        )
        self._tables: list[SegmentTable] = []

    def push(self, block: Array) -> list[Answer]:
        self._tables += [table for step in self._segmenter.push(block) for table in step]
        return []

    def close(self) -> list[Answer]:
        if not (tables := self._tables + self._segmenter.whole([])):
            return []
        found = Diarizer.of(self._household.model).diarize(SegmentTable.joined(tables), self._speakers)
        return answers_of(found, self._household, self._guest_rate, *self._place)
