"""What every system does: enrol these recordings, and score this window."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import msgspec

from arasid.arrays import RATE, Array, pieces
from arasid.rooms.banks import Bank

SpeakerModel: TypeAlias = dict[str, Array]
"""One person's models."""

Scorer: TypeAlias = Callable[[Array], Array | None]
"""Gives scores shaped (people, models), or None if there is no speech. No row depends on another person."""

ENROLMENT_PIECE_S = 30


class System(msgspec.Struct, frozen=True, tag=True, dict=True):
    @property
    def part_names(self) -> tuple[str, ...]:
        """What the columns of the scores are, where they are different kinds of score and not a bank's copies."""
        return ()

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        raise NotImplementedError

    def scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        raise NotImplementedError


class TwoStepSystem(System, frozen=True):
    """A system whose listening (frames, or an embedding) can be stored or shared, apart from its scoring."""

    def hear(self, samples: Array) -> Array:
        """Rows that stand for the speech in `samples`; none if there is no speech."""
        raise NotImplementedError

    def heard_scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        raise NotImplementedError

    def pooled_voice(self, copies: Sequence[Array]) -> SpeakerModel:
        """One model from what was heard of each copy. Copies are not more speech, so they are averaged."""
        raise NotImplementedError

    def scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        score = self.heard_scorer(voices)
        return lambda samples: score(self.hear(samples))


def enrolment_pieces(recordings: Sequence[Array], seconds: float = ENROLMENT_PIECE_S) -> Iterator[Array]:
    """Long recordings are enrolled a piece at a time, as in ARASID 4.1, which also bounds the memory."""
    return (piece for recording in recordings for piece in pieces(recording, round(seconds * RATE)) if len(piece))
