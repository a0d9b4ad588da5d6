"""A home loses nothing. Synthetic voices serve, since no test here depends on who is named."""

import errno
import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from helpers import BIN, ROOT, run, snapshot, voice, wav

from arasid import ArasidError, Home
from arasid.storage import folders
from arasid.systems.model import Model
from arasid.systems.shipped import SHIPPED
from arasid.util.arrays import RATE

TINY_MODEL = ROOT / "tests/stored/0.1.0/models/builtin"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.enroll("ann", voice(1, 5), model=TINY_MODEL)
    return home


@pytest.mark.parametrize("samples", [voice(1, 1)[:0], voice(1, 1)[:160], voice(1, 1)[:4800], np.zeros(9 * RATE)])
def test_too_little_speech_is_refused_and_makes_no_home(tmp_path, samples):
    with pytest.raises(ArasidError, match=r"found 0\.\d s of speech in .*a\.wav; 3 s are needed"):
        Home(tmp_path / "home").enroll("ann", wav(tmp_path / "a.wav", samples), preset="builtin")
    assert not (tmp_path / "home").exists()


def test_enrolling_adds_replace_starts_over_and_remove_erases(home):
    first = home.list()["ann"]
    assert home.enroll("ann", voice(1, 5)).speech_seconds == first
    assert home.enroll("ann", voice(1, 5, 1)).speech_seconds > 1.7 * first
    home.enroll("ann", voice(1, 5), replace=True)
    assert (home.list(), len(list(home.path.glob("audio/*.wav")))) == ({"ann": first}, 1)
    home.remove("ann")
    assert {path.parts[0] for path in snapshot(home.path)} <= {"home.json", "model-choice.json", "models", ".lock"}
    assert b"ann" not in (home.path / "home.json").read_bytes()


def test_a_home_and_a_model_of_format_1_open_whole(tmp_path):
    """The stored files stand for what users have. Never write them again: migrate."""
    home = Home(shutil.copytree(ROOT / "tests/stored/format1", tmp_path / "home"))
    assert list(home.list()) == ["Zoë"]
    (answer,) = home.identify(voice(1, 3, 1), whole=True)
    assert answer.scores == {"Zoë": pytest.approx(-0.0963, abs=0.003)}
    Home().enroll("bo", voice(2, 5), model=next(home.path.glob("models/*")))
    home.convert("builtin")
    assert home.identify(voice(1, 3, 1), whole=True)[0].speaker == "Zoë"


def test_only_the_owner_can_read_a_home(home):
    home.convert(model=SHIPPED / "paper")
    assert {path.stat().st_mode & 0o077 for path in (home.path, *home.path.rglob("*"))} == {0}


def test_a_folder_of_other_files_is_not_taken_for_a_home(tmp_path):
    wav(tmp_path / "audio/mine.wav", voice(1, 5))
    before = snapshot(tmp_path)
    with pytest.raises(ArasidError, match="not a home"):
        Home(tmp_path).enroll("ann", voice(1, 5), preset="builtin")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("text", "message"), [('{"format": 4}', "newer arasid"), ('{"format": 1, "memb', "damaged")])
def test_a_home_that_cannot_be_read_is_left_alone(home, text, message):
    (home.path / "home.json").write_text(text)
    before = snapshot(home.path)
    with pytest.raises(ArasidError, match=message):
        home.enroll("bo", voice(2, 5))
    assert snapshot(home.path) == before


def test_a_damaged_cache_or_a_replaced_model_is_rebuilt_from_the_audio(home, tmp_path):
    clip = wav(tmp_path / "a.wav", voice(1, 3, 1))
    before = home.identify(clip, whole=True)
    for path in home.path.glob("cache/*/*"):
        path.write_bytes(b"PK junk")
    assert Home(home.path).identify(clip, whole=True) == before
    home.convert(model=SHIPPED / "paper")
    assert home.identify(clip, whole=True) != before
    folders.save(next(home.path.glob("models/*")), folders.load(TINY_MODEL, Model))
    assert home.identify(clip, whole=True)[0].scores == before[0].scores


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failure_at_any_write_leaves_the_home_whole(home, monkeypatch, code):
    before, real_sync = home.store.read(), os.fsync
    for allowed in range(0, 60, 2):
        calls = iter(range(allowed))

        def failing(descriptor, calls=calls):
            if next(calls, None) is None:
                raise OSError(code, os.strerror(code))
            real_sync(descriptor)

        monkeypatch.setattr(os, "fsync", failing)
        try:
            home.enroll("ann", voice(1, 4, 1), replace=True)
            break
        except (OSError, ArasidError):
            monkeypatch.setattr(os, "fsync", real_sync)
            (person,) = home.store.read().members
            kept = voice(1, 5) if home.store.read() == before else voice(1, 4, 1)
            np.testing.assert_array_equal(home.store.recordings(person), [kept])
            assert len(list(home.path.glob("audio/*.wav"))) == 1
    assert 6 < allowed < 58


def test_a_write_that_is_cut_off_exits_with_an_error_and_changes_nothing(home, tmp_path):
    def small_files_only():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    before = snapshot(home.path)
    run(
        "arasid",
        "enroll",
        "bo",
        wav(tmp_path / "b.wav", voice(2, 5)),
        "--home",
        home.path,
        status=2,
        preexec_fn=small_files_only,
    )
    assert snapshot(home.path) == before


def test_enrolments_at_once_all_land(tmp_path):
    command = [BIN / "arasid", "enroll", "--home", tmp_path / "home", "--model", TINY_MODEL]
    processes = [subprocess.Popen([*command, f"p{n}", wav(tmp_path / f"{n}.wav", voice(n, 5))]) for n in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert list(Home(tmp_path / "home").list()) == ["p0", "p1", "p2"]


def test_the_shipped_models_are_small_and_hold_no_pickles():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) <= 20_000_000
    assert all(array.dtype != object for path in SHIPPED.rglob("*.npz") for array in np.load(path).values())
