"""The ways of enrolling for a room that egs/neural compares."""

from itertools import product

import numpy as np
import pytest
from helpers import ROOT, run, toy_inputs, voice, wav

from arasid.embedders.takes import OneTake
from arasid.recipe.data.archives import read_vectors
from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.data.sources import load
from arasid.recipe.products.models import load_vector_system
from arasid.recipe.report.results import line_keys
from arasid.rooms.banks import NO_BANK, Bank, bank_audio
from arasid.rooms.response import reverberate
from arasid.rooms.statistical import statistical_response
from arasid.scoring.backends import Cosine
from arasid.systems.multicondition import Room
from arasid.systems.shipped import SHIPPED, open_model
from arasid.training.enrolments import BANK, CLEAN, HOME, enrolment_scores, enrolment_vectors
from arasid.util.arrays import seeded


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
    in_home = system.scorer([system.enroll([speech], NO_BANK)])([test]).mean()
    score = enrolment_scores(system.backend, [person], HOME, test.values[None]).item()
    assert score == pytest.approx(in_home, abs=0.003)  # a home leaves the rooms' mean a little short of unit length
    heard = [*bank_audio(piece, bank), piece, reverberate(piece, room.responses[0])]
    expected = np.stack([system.embedder.embed_pieces([copy]) for copy in heard])
    assert np.abs(np.vstack([person[BANK], person[CLEAN], person["rt0.80"]]) - expected).max() < 1e-5


@pytest.mark.slow
def test_the_recipe_scores_every_enrolment_with_every_back_end(tmp_path):
    toy_inputs(tmp_path)
    wav(tmp_path / "rooms/room.wav", statistical_response(seeded("far"), 0.7, -5) / 4)
    inputs = ["--corpus", "libri", "--rooms", "rooms", "--conf", "conf", "--work", ".", "--nj", 1]
    options = ["--embedding", ROOT / "tests/stored/0.1.0/random.onnx", "--backends", "cosine nap-matched"]
    options += ["--snrs", 20, "--rt60s", 0.75, "--bank-opts", "", "--enroll-seconds", 4]
    run(ROOT / "egs/neural/run.sh", *inputs, *options, cwd=tmp_path)
    lines = [line_keys(line) for line in (tmp_path / "RESULTS").read_text().splitlines() if line.startswith("%EER")]
    banks = "none", "plate", "plate-mean", "home", "rt-matched"
    arms = [(keys["backend"], keys["bank"], keys["condition"]) for keys in lines if "select" not in keys]
    assert arms == list(product(("cosine", "nap-matched"), banks, ("clean", "far")))

    def scores(name):
        rows = map(str.split, (tmp_path / f"exp/compare/librispeech/scores.{name}").read_text().splitlines())
        return {(person, test): float(score) for person, test, score in rows}

    dry, plate, matched = map(scores, ("none.cosine", "plate.cosine", "rt-matched.cosine.oracle"))
    assert all(plate[pair] >= dry[pair] - 1e-5 for pair in dry)  # the recording itself is in the bank
    assert all((abs(matched[pair] - dry[pair]) < 2e-5) == ("far" not in pair[1]) for pair in dry)
    embedder = load_vector_system(tmp_path / "exp/network").embedder
    people = by_speaker(read_data_dir(tmp_path / "data/librispeech_enroll"))
    tests = dict(zip(*read_vectors(tmp_path / "exp/embeddings/librispeech_test/embedding.scp"), strict=True))
    enrolled = {name: embedder.bank_vectors(OneTake(list(map(load, own))), NO_BANK)[0] for name, own in people.items()}
    assert dry == pytest.approx({(name, test): enrolled[name] @ tests[test] for name, test in dry}, abs=2e-5)
