"""Which rooms and which reverberant copies belong to each of Avila's conditions."""

from collections.abc import Sequence
from typing import TypeVar

from arasid.audio.files import read_audio
from arasid.errors import require
from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.room_sets import StoredRoom
from arasid.rooms.response import rt_name
from arasid.systems.multicondition import Room
from arasid.training.conditions import TrainingSegment
from arasid.util.arrays import Array, seeded

T = TypeVar("T")
MOST_COPIES = 3  # of each utterance, in a condition that spans several reverberation times


def enrolment_rooms(responses: Sequence[StoredRoom]) -> tuple[Room, ...]:
    rt60s = sorted({room.nominal_rt60 for room in responses} - {0.0})
    return tuple(Room(t, tuple(read_audio(r.path) for r in responses if r.nominal_rt60 == t)) for t in rt60s)


def copies_for(name: str, rt60s: Sequence[float], copies: Sequence[tuple[Utterance, T]]) -> list[T]:
    labels, share = {rt_name(rt60) for rt60 in rt60s}, MOST_COPIES / len(rt60s)
    own = [item for u, item in copies if u.condition.split()[0] in labels and seeded(u.id).random() < share]
    require(own, f"there are no copies for the condition {name}; make them in the same rooms")
    return own


def segment_of(copy: Utterance, features: Array) -> TrainingSegment:
    """`features` are rows: frames, or one vector."""
    return TrainingSegment(copy.speaker, copy.session, copy.id.rpartition("-")[0], features)
