"""One person enrolled in each of the ways that prepare for a room, so that they can be compared."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from arasid.embedders.base import Embedder
from arasid.rooms.banks import NO_BANK, Bank, bank_audio
from arasid.rooms.response import rt_name
from arasid.scoring.backends import Backend
from arasid.systems.multicondition import Room
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import Array

CLEAN, BANK, BANK_MEAN, HOME = rt_name(0), "bank", "bank-mean", "home"


def enrolment_vectors(
    embedder: Embedder, bank: Bank, rooms: Sequence[Room], room_seconds: float, recordings: Sequence[Array]
) -> dict[str, Array]:
    """Rows (copies, dimensions) for each way, and under its `rt_name` for each room.

    `HOME` is made as a home makes it. Every other copy holds all the speech, so that none loses for being short.
    """
    own = VectorSystem(embedder, room_seconds=room_seconds).enroll(recordings, NO_BANK)["sides"]
    home, pieces = embedder.vectors([row[None] for row in own]), embedder.pieces(recordings)
    copies = islice(zip(*(bank_audio(piece, bank) for piece in pieces), strict=True), 1, None)
    in_bank = np.stack([home[0], *map(embedder.embed_pieces, copies)])
    vectors = {CLEAN: home[:1], HOME: home, BANK: in_bank, BANK_MEAN: np.stack([home[0], embedder.vector(in_bank)])}
    return vectors | {rt_name(room.rt60): embedder.embed_pieces(room.copies(pieces))[None] for room in rooms}


def enrolment_scores(backend: Backend, people: Sequence[dict[str, Array]], way: str, tests: Array) -> Array:
    """Shaped (tests, people). The bank's best copy counts, as in ARASID; otherwise copies are averaged."""
    sides = backend.enrolled_side(backend.project(np.vstack([person[way] for person in people])))
    scores = backend.scorer(sides)(tests).mean(axis=0).T.reshape(len(tests), len(people), -1)
    return scores.max(axis=2) if way == BANK else scores.mean(axis=2)
