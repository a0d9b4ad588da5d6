"""Enrolling from recordings that exist, and handing corrections back."""

import json
import shutil

import numpy as np
import pytest
from helpers import READERS, reader, run, wav

from arasid import ArasidError, Home
from arasid.arrays import RATE
from arasid.home import excerpts
from arasid.study.labels import read_labels

TURNS = ["ann", "bo", "ann", "guest", "bo", "ann"]
TURN_S = 5


@pytest.fixture(scope="module")
def dinner(corpus, tmp_path_factory):
    """Turns of 5 s, a second apart, with their labels beside them."""
    parts = [reader(READERS[name], 1, TURN_S, TURN_S * TURNS[:n].count(name)) for n, name in enumerate(TURNS)]
    audio = np.concatenate([np.pad(0.05 * part / part.std(), (0, RATE)) for part in parts])
    path = wav(tmp_path_factory.mktemp("study") / "dinner.wav", audio / np.abs(audio).max() / 2)
    path.with_suffix(".txt").write_text("".join(f"{6 * n}\t{6 * n + 5}\t{name}\n" for n, name in enumerate(TURNS)))
    return path


def test_stretches_are_cut_to_the_sample_across_blocks():
    ramp = np.arange(20 * RATE, dtype=np.float32) / (20 * RATE)
    (one, other), seconds = excerpts.cut(ramp, [[(1, 2), (4.5, 11)], [(10, 25)]])
    expected = np.concatenate([ramp[RATE : 2 * RATE], ramp[round(4.5 * RATE) : 11 * RATE]])
    assert (one.samples != expected).sum() <= 4 * excerpts.FADE
    assert (len(other.samples), seconds) == (10 * RATE, 20)
    assert excerpts.longest([(0, 1), (2, 6), (7, 10)], 6) == [(2, 6), (7, 9)]


def test_labels_enrol_just_that_persons_speech(dinner, tmp_path):
    (labels := tmp_path / "mended.txt").write_text(dinner.with_suffix(".txt").read_text() + "13,0\t14,0\tbo\n")
    run("arasid", "enroll", "Ann", dinner, "--labels", labels, "--preset", "builtin")
    (person,) = (home := Home()).store.read().members
    assert [len(samples) / RATE for samples in home.store.recordings(person)] == [3 * TURN_S - 1]
    assert home.verify("Ann", reader(READERS["ann"], 1, 8, 20)).extra["match"]
    assert not home.verify("Ann", reader(READERS["bo"], 1, 8, 20)).extra["match"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\t5\tbo\n", "has no label Ann; it has bo"),
        ("0\t5\tAnn\n0\t6\tbo\n", "always speaks together"),
        ("0\t5\tAnn\n100\t105\tAnn\n", "ends at 36.0 s; are they another recording's"),
        ("0\t1\tAnn\n", "3 s are needed"),
    ],
)
def test_labels_that_cannot_enrol_say_why(dinner, tmp_path, text, cause):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(ArasidError, match=cause):
        Home().enroll("Ann", dinner, labels=tmp_path / "labels.txt", preset="builtin")
    assert not Home().path.exists()


def test_identify_writes_labels_and_names_a_transcript(family, dinner, tmp_path):
    home = Home(shutil.copytree(family.path, tmp_path / "home"))
    (labels := tmp_path / "labels.txt").write_text(
        run("arasid", "identify", dinner, "--labels", "--home", home.path).stdout
    )
    assert labels.read_text() == home.labels(dinner)
    assert [name for start, end, name in read_labels(labels) if start < 8.5 < end] == ["bo"]
    (said := tmp_path / "said.json").write_text(json.dumps({"segments": [{"start": n, "end": n + 4} for n in (0, 6)]}))
    named = run("arasid", "identify", dinner, "--transcript", said, "--home", home.path).stdout
    assert [segment["speaker"] for segment in json.loads(named)["segments"]] == ["ann", "bo"]
    assert named == home.transcript(dinner, said).text
    assert not run("arasid", "identify", dinner, dinner, "--labels", "--home", home.path, status=2).stdout
