"""The stated limits refuse at once, and large inputs below them take modest memory."""

import struct
import sys

import numpy as np
import pytest
from helpers import run, tables, voice, wav

from arasid import ArasidError, Home
from arasid.audio.files import read_audio
from arasid.home.enrolment.adding import MOST_MEMBERS
from arasid.recipe.data.archives import read_entry
from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.populations import MOST_PEOPLE, populations


@pytest.mark.parametrize(
    ("rate", "channels", "message"), [(3999, 1, "4000-384000"), (384_001, 1, "4000-384000"), (16_000, 65, "1-64")]
)
def test_rates_and_channels(tmp_path, rate, channels, message):
    with pytest.raises(ArasidError, match=message):
        read_audio(wav(tmp_path / "a.wav", np.zeros((10, channels)), rate))


def long_wav(path, seconds):
    """A sparse file, which takes no disk."""
    size, content = 32_000 * seconds, bytearray(wav(path, np.zeros(1)).read_bytes()[:44])
    content[4:8], content[40:44] = struct.pack("<I", size + 36), struct.pack("<I", size)
    with path.open("wb") as file:
        file.write(content)
        file.truncate(44 + size)
    return path


def test_lengths_are_refused_from_the_header(tmp_path):
    with pytest.raises(ArasidError, match="over 30 minutes"):
        Home().enroll("ann", long_wav(tmp_path / "a.wav", 1801))
    with pytest.raises(ArasidError, match="over 8 hours"):
        read_audio(long_wav(tmp_path / "a.wav", 9 * 3600))


@pytest.mark.parametrize(("rows", "columns"), [(1, 1_000_001), (2**31 - 1, 1000), (-1, 3)])
def test_matrix_dimensions(tmp_path, rows, columns):
    (tmp_path / "a.ark").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, rows, 4, columns) + bytes(64))
    with pytest.raises(ArasidError, match=f"{rows} x {columns}"):
        read_entry("a", f"{tmp_path}/a.ark:2", 2)


def test_members_and_listening_options():
    (home := Home()).enroll("ann", voice(1, 5))
    for option, value, message in (
        ("--channels", 10**9, "1-64"),
        ("--rate", 0, "4000"),
        ("--window", "nan", "1 to 60"),
    ):
        assert message in run("arasid", "listen", "-", option, value, input="", status=2).stderr
    with home.store.changing() as manifest:
        takes = {str(n): [home.store.add_take(voice(1, 1)[:99], 3)] for n in range(1, MOST_MEMBERS)}
        home.store.commit(manifest.adding(manifest.entries_for(name, "member", takes[name])[0] for name in takes))
    with pytest.raises(ArasidError, match=f"at most {MOST_MEMBERS}"):
        home.enroll("one more", voice(2, 5))


def test_trials_grow_in_step_with_the_people_and_folds_stay_apart():
    people = [f"{number}@{number % 2}" for number in range(1000)]
    tests = [Utterance(name, name, "") for name in (*people, "stranger")]
    parted = populations(people, tests)
    assert sorted(row for population in parted for row in population.rows) == list(range(1001))
    for population in parted:
        assert MOST_PEOPLE / 2 < len(population.people) <= MOST_PEOPLE
        assert len({name[-1] for name in population.people}) == 1
        assert {tests[row].speaker for row in population.rows} - {"stranger"} == set(population.people)


PEAK = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:]); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


@pytest.mark.slow
def test_five_million_trials_take_modest_memory(tmp_path):
    row = "".join(f"@ t{n} {n % 7}\n" for n in range(5000))
    key = "".join(f"@ t{n} {'target' if n % 7 > 4 else 'nontarget'}\n" for n in range(5000))
    tables(
        tmp_path,
        **{
            name: "".join(text.replace("@", f"s{n}") for n in range(1000))
            for name, text in (("scores", row), ("trials", key))
        },
    )
    line, kilobytes = run(
        sys.executable, "-c", PEAK, "utils/compute_eer.sh", tmp_path / "scores", tmp_path / "trials"
    ).stdout.splitlines()
    assert line.startswith("%EER 0.00 trials=5000000")
    assert int(kilobytes) < 700_000
