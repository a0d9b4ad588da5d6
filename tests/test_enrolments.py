"""The ways of enrolling for a room that egs/neural compares."""

import numpy as np
import pytest
from helpers import voice

from arasid.arrays import seeded
from arasid.rooms.banks import NO_BANK, Bank, bank_audio
from arasid.rooms.response import reverberate
from arasid.rooms.statistical import statistical_response
from arasid.scoring.backends import Cosine
from arasid.systems.multicondition import Room
from arasid.systems.shipped import SHIPPED, open_model
from arasid.training.enrolments import BANK, CLEAN, HOME, enrolment_scores, enrolment_vectors


def test_the_banks_best_copy_counts_and_other_copies_are_averaged():
    people = [dict.fromkeys((BANK, HOME), np.array(rows, float)) for rows in ([[1, 0], [0, 1]], [[3, 4], [-1, 0]])]
    scores = [enrolment_scores(Cosine(), people, way, np.eye(2)) for way in (BANK, HOME)]
    assert np.array(scores) == pytest.approx(np.array([[[1, 0.6], [1, 0.8]], [[0.5, -0.2], [0.5, 0.4]]]))


def test_each_way_of_enrolling_hears_its_own_rooms():
    system, speech = open_model(SHIPPED / "builtin").system, voice(1, 3)
    bank = Bank("schroeder", (0.5,), rt60=(0.4, 0.9))
    room = Room(0.8, (statistical_response(seeded("room"), 0.8, -5),))
    person = enrolment_vectors(system.embedder, bank, [room], system.room_seconds, [speech])
    (piece,), test = system.embedder.pieces([speech]), system.embed(voice(1, 3, 1))
    in_home = system.scorer([system.enroll([speech], NO_BANK)])(test).mean()
    score = enrolment_scores(system.backend, [person], HOME, test.values[None]).item()
    assert score == pytest.approx(in_home, abs=0.003)  # a home leaves the rooms' mean a little short of unit length
    heard = [*bank_audio(piece, bank), piece, reverberate(piece, room.responses[0])]
    expected = np.stack([system.embedder.embed_pieces([copy]) for copy in heard])
    assert np.abs(np.vstack([person[BANK], person[CLEAN], person["rt0.80"]]) - expected).max() < 1e-5
