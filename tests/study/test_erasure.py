"""`remove --logs`: someone who withdraws leaves no name, turn or score, and nobody else loses anything."""

import errno
import gzip
import io
import json
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, json_lines, reader, run, snapshot, voice
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.formats.event_log import EventLog
from arasid.study import erasure
from arasid.study.erasure import Erased, erase_from_logs
from arasid.study.log_lines import Cleaner, Leaver


def event(start, speaker, **scores):
    fields = {"start": start, "decision": "speaker" if speaker else "unknown", "speaker": speaker, "scores": scores}
    return json.dumps(fields) + "\n"


BEFORE = event(0, "ann", ann=5, bo=1) + event(1, "bo", ann=0, bo=4) + event(2, "Ann ", Ann=5) + event(3, None, anna=1)
AFTER = event(1, "bo", bo=4) + event(3, None, anna=1)


def test_the_person_goes_from_every_log_rotated_ones_included(home, tmp_path):
    (log := home.path / "events.jsonl").write_text(BEFORE + '{"start": 4, "speaker": "ann')
    (home.path / "events.jsonl.1").write_text("\ufeff" + BEFORE.replace("\n", "\r\n\r\n"))
    (home.path / "events.jsonl.2.gz").write_bytes(gzip.compress(BEFORE.encode()))
    (home.path / "events.jsonl.coverage").write_text("stays")
    for name in ("hall.log", "hall.log-20260501", "other.log"):
        (tmp_path / name).write_text(BEFORE)
    log.chmod(0o640)
    os.chown(log, owner := os.geteuid() or 1234, -1)
    said = run("arasid", "remove", "ann", "--home", home.path, "--logs", "--log", tmp_path / "hall.log").stderr
    assert "5 log files" in said
    assert "their events: 10; their scores in other events: 5; torn lines: 1" in said
    for path in (log, home.path / "events.jsonl.1", *tmp_path.glob("hall*")):
        assert path.read_text() == AFTER
    assert gzip.decompress((home.path / "events.jsonl.2.gz").read_bytes()).decode() == AFTER
    assert [(home.path / "events.jsonl.coverage").read_text(), (tmp_path / "other.log").read_text()] == [
        "stays",
        BEFORE,
    ]
    assert (log.stat().st_mode & 0o777, log.stat().st_uid, list(home.list())) == (0o640, owner, ["bo", "cy"])


def test_someone_removed_earlier_can_still_be_erased_and_a_wrong_call_changes_nothing(home, tmp_path):
    (home.path / "events.jsonl").write_text(BEFORE)
    before = snapshot(home.path)
    for name, options, cause in (
        ("ANN", {}, "but ann is"),
        ("di", {}, "in no log"),
        ("ann", {"take": "abcd"}, "--take"),
    ):
        with pytest.raises(ArasidError, match=cause):
            home.remove(name, logs=True, **options)
    assert snapshot(home.path) == before
    assert home.remove("ann") is None
    assert (home.path / "events.jsonl").read_text() == BEFORE
    assert home.remove("ann", logs=True) == Erased(logs=1, events=2, scores=1)
    (labels := tmp_path / "labels.txt").write_text("0\t1\tann\n")
    with pytest.raises(ArasidError, match="is not an event log"):
        home.remove("ann", logs=[labels])
    assert labels.read_text() == "0\t1\tann\n"


def test_a_member_who_differs_only_in_letter_case_is_kept(tmp_path):
    (log := tmp_path / "log").write_text(event(0, "ann", ann=5, ANN=1) + event(1, "ANN", ann=0, ANN=4))
    erase_from_logs([log], Leaver("ann", {"ANN"}))
    assert log.read_text() == event(1, "ANN", ANN=4)


def test_beside_a_listener_nothing_is_lost_and_answers_judged_before_the_removal_are_cleaned(home):
    (answer,) = home.identify(reader("174", 1, 3), whole=True)
    (log := home.path / "events.jsonl").write_text(event(-1, "ann", ann=5) * 20_000)
    events, stop, written = EventLog(log, threading.Event(), Home(home.path).list), threading.Event(), []

    def listen():
        while not stop.is_set():
            for speaker in ("ann", "bo"):
                events.write(replace(answer, start=len(written), decision="speaker", speaker=speaker))
            written.append(len(written))

    (listener := threading.Thread(target=listen)).start()
    try:
        home.remove("ann", logs=True)
    finally:
        stop.set()
        listener.join()
    events.write(replace(answer, start=len(written), decision="speaker", speaker="bo"))
    assert '"ann"' not in log.read_text()
    assert [line["start"] for line in json_lines(log.read_text())] == [*written, len(written)]
    assert len(written) > 1


def cleaned(content, name="ann", others=("bo", "anna")):
    return b"".join(map(Cleaner(Leaver(name, others)).kept, io.BytesIO(content)))


def holding(folder, name):
    return [path for path, content in snapshot(folder).items() if f'"{name}"'.encode() in content]


def with_jose(text):
    return text.replace('"bo"', '"José"')


SAVED_AS = {
    "Windows-1252": lambda text: with_jose(text).encode("cp1252"),
    "NaN": lambda text: text.replace('{"start"', '{"noise_dbfs": NaN, "threshold": -Infinity, "start"').encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no line ends": lambda text: text.replace("\n", "").encode(),
    "zeros from a power cut": lambda text: text.replace('{"start"', '\0\0{"start"').encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_a_log_was_saved_a_wrong_name_changes_nothing_and_the_right_one_only_its_own(home, form):
    (log := home.path / "events.jsonl").write_bytes(content := SAVED_AS[form](BEFORE))
    inode = log.stat().st_ino
    with pytest.raises(ArasidError, match="in no log"):
        home.remove("amn", logs=True)
    assert (log.read_bytes(), log.stat().st_ino) == (content, inode)
    assert home.remove("ann", logs=True) == Erased(logs=1, events=2, scores=1)
    kept, expected = (own.translate(None, b"\0\r\n") for own in (log.read_bytes(), SAVED_AS[form](AFTER)))
    assert kept == expected


def test_a_name_that_is_not_in_utf_8_is_not_guessed_at_and_goes_once_the_log_is_saved_again(home):
    (log := home.path / "events.jsonl").write_bytes(content := SAVED_AS["Windows-1252"](BEFORE))
    with pytest.raises(ArasidError, match="may be theirs; save it as UTF-8"):
        home.remove("José", logs=True)
    assert log.read_bytes() == content
    log.write_text(content.decode("cp1252"), encoding="utf-8")
    assert home.remove("José", logs=True) == Erased(logs=1, events=1, scores=1)


@pytest.mark.parametrize(
    ("name", "torn", "goes"),
    [
        ("ann", '{"start": 4, "speaker": "Ann", "sco', True),
        ("ann", 'er": "ann", "voice": 1}', True),
        ("ann", '{"start": 4, "speaker": "bo", "scores": {"ann": 1.', True),
        ("ann", '{"start": 4, "speaker": "bo", "sco', False),
        ("ann", '{"channel": 0, "speaker": "anna", "sco', False),
        ("ann", '{"start": 4, "speaker": "ann', True),
        ("annabel", '{"start": 4, "speaker": "ann', False),  # it may be anna's
        ("ann", "moved the microphone today", False),
        ("Zoë Lee", r'{"speaker": "Zo\u00eb Lee", "sc', True),
        ("Zoë Lee", '{"speaker": "Zoë L', True),
        ("Zoë Lee", '{"speaker": "Z', False),
    ],
)
def test_a_torn_line_goes_only_if_it_names_the_person(name, torn, goes):
    whole, torn = event(0, "bo", bo=1).encode(), f"{torn}\n".encode()
    assert cleaned(whole + torn + whole, name) == whole + torn * (not goes) + whole


@given(
    st.lists(st.tuples(st.sampled_from(["ann", "bo", None]), st.none() | st.integers(1, 70)), max_size=12),
    st.sampled_from(["\n", "\r\n", "\r", "", "\n\0"]),
)
def test_no_whole_event_of_anyone_else_is_lost_among_torn_ones(lines, end):
    text = "".join(event(n, who, ann=1, bo=2)[:-1][:cut] + end for n, (who, cut) in enumerate(lines))
    kept = cleaned(text.encode()).decode()
    assert '"ann"' not in kept
    for n, (who, cut) in enumerate(lines):
        assert cut or kept.count(event(n, who, bo=2)[:-1]) == (who != "ann")
    assert cleaned(kept.encode()).decode().split() == kept.split()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", BEFORE.encode("utf-16")),
        ("a.jsonl", json.dumps(json_lines(BEFORE)).encode()),
        ("a.jsonl", json.dumps(json_lines(BEFORE)[1], indent=1).encode()),
        ("a.jsonl", b"[\n" + BEFORE.replace("}\n{", "},\n{").encode() + b"]"),
        ("a.jsonl.gz", gzip.compress(BEFORE.encode(), mtime=0)[:-20]),
        ("a.jsonl.xz", b"packed"),
    ],
    ids=["UTF-16", "a list", "indented", "a list in lines", "cut short", "packed"],
)
def test_a_log_that_cannot_be_cleaned_is_kept_and_named_and_holds_up_no_other(home, name, content):
    (home.path / name).write_bytes(content)
    (home.path / "events.jsonl").write_text(BEFORE)
    with pytest.raises(ArasidError, match=f"recordings are erased, but not every log is cleared: .*{name}"):
        home.remove("ann", logs=True)
    assert ((home.path / name).read_bytes(), (home.path / "events.jsonl").read_text()) == (content, AFTER)


def test_rotations_of_every_style_are_cleaned_and_other_logs_that_name_the_person_are_pointed_out(
    home, tmp_path, caplog
):
    (folder := tmp_path / "logs").mkdir()
    own = ["k.1.jsonl", "k-20270131.jsonl", "k_2027-01-31_12.jsonl", "k.jsonl.2027-01-31", "k.jsonl.bak", "k.jsonl~"]
    (home.path / "old").mkdir()
    for path in (*(folder / name for name in (*own, "k-2.jsonl", "hall.jsonl")), home.path / "old/events.1.jsonl"):
        path.write_text(BEFORE)
    (folder / "k.2.jsonl.gz").write_bytes(gzip.compress(BEFORE.encode()))
    assert home.remove("ann", logs=[folder / "k.jsonl"]).logs == 8  # just rotated, so that it is not there itself
    assert sorted(map(str, holding(tmp_path, "ann"))) == ["logs/hall.jsonl", "logs/k-2.jsonl"]
    assert gzip.decompress((folder / "k.2.jsonl.gz").read_bytes()).decode() == AFTER
    assert "k-2.jsonl still names ann" in caplog.text
    with pytest.raises(ArasidError, match="is not a file"):
        home.remove("bo", logs=[folder / "mistyped.jsonl"])


@pytest.mark.parametrize("name", ["bo", "dee"])
def test_what_killed_commands_left_of_the_person_goes_too(home, tmp_path, name):
    for log in (home.path / "events.jsonl", tmp_path / "k.jsonl"):
        log.write_text(event(0, name, **{name: 1}))
        log.with_name(f".partial-0123456789ab-{log.name}").write_text(log.read_text())
    (home.path / ".partial-0123456789ab-events.jsonl.9").write_text(log.read_text())
    (unrelated := tmp_path / ".partial-0123456789ab-talk.csv").write_text("stays")
    with home.store.changing() as manifest:
        take = home.store.add_take(voice(4, 3), 3)
        home.store.stage_records(manifest.entries_for(name, "member", [take]))
        shutil.copytree(home.path / ".staged", tmp_path / "staged")
    (tmp_path / "staged").rename(home.path / ".staged")
    assert home.store.read() == manifest
    home.remove(name, logs=[log])
    assert not holding(tmp_path, name) and not list(tmp_path.rglob(f"{take.id}*")) and unrelated.exists()


def add_takes(home, role, *names, source=""):
    """As releases did, which took a guest's name from a folder."""
    with home.store.changing() as manifest:
        for name in names:
            manifest = manifest.adding(manifest.entries_for(name, role, [home.store.add_take(voice(4, 3), 3, source)]))
        home.store.commit(manifest)


@pytest.mark.parametrize(
    ("members", "guests", "typed", "left"),
    [
        ([], ["Dee "], "Dee ", []),
        ([], ["dee", "Dee ", "Deena"], "Dee", ["Deena"]),
        (["Dee"], ["dee", "Dee ", " DEE"], "Dee", []),
        (["Dee"], ["dee"], "dee", ["Dee"]),
        (["Dee", "DEE"], ["Dee ", "dee"], "Dee", ["DEE", "dee"]),
    ],
)
def test_a_calibration_guest_goes_under_any_spelling_that_can_be_no_other_members(home, members, guests, typed, left):
    add_takes(home, "member", *members)
    add_takes(home, "calibration", *guests)
    home.remove(typed)
    assert {person.name for person in home.people()} == {"ann", "bo", "cy", *left}
    assert len(list(home.path.glob("audio/*.wav"))) == 3 + len(left)


def test_what_is_known_to_remain_is_said(home, caplog):
    add_takes(home, "member", "bo", source="Ann_and_Bo.wav")
    add_takes(home, "member", "cy", source="anna.wav")
    add_takes(home, "calibration", "ann at lunch guest 2")
    shutil.copy(home.path / "home.json", home.path / "home.json.bak")
    (home.path / f"audio/{'0' * 32}.wav").write_bytes(b"RIFF")
    lines = event(0, "bo", bo=1).replace("{", '{"file": "with Ann.wav", "channel": 0, ', 1) + "ann was away\n"
    (home.path / "events.jsonl").write_text(BEFORE + lines)
    home.remove("ann", logs=True)
    said = ["such as a file's name; lines: 2", "'ann at lunch guest 2'", "Ann_and_Bo.wav", "to nobody", "json.bak"]
    assert [word in message for word, message in zip(said, caplog.messages, strict=True)] == [True] * 5
    assert (home.path / "events.jsonl").read_text() == AFTER + lines


def test_a_plain_remove_says_when_the_log_still_names_the_person(home):
    (home.path / "events.jsonl").write_text(BEFORE)
    assert "log" not in run("arasid", "remove", "cy", "--home", home.path).stderr.replace(str(home.path), "")
    for status in (0, 2):
        said = run("arasid", "remove", "ann", "--home", home.path, status=status).stderr
        assert "events.jsonl still names ann" in said and f"arasid remove ann --logs --home {home.path}" in said


def no_room(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@given(st.lists(st.sampled_from([*BEFORE.splitlines(True), '{"decision":0,"scores":{"ann":1,"b":[1e9,1e9,1e9]}}\n'])))
def test_closing_a_log_up_in_place_gives_what_copying_does_and_no_step_loses_a_line(lines):
    content, write = (BEFORE + "".join(lines)).encode(), erasure.overwrite

    def checked(*arguments):
        write(*arguments)
        rest = iter(cleaned(log.read_bytes()).splitlines())
        assert all(line in rest for line in cleaned(content).splitlines())

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        (log := Path(folder, "log")).write_bytes(content)
        for name, value in (("BATCH_BYTES", 100), ("atomic_file", no_room), ("overwrite", checked)):
            patch.setattr(erasure, name, value)
        assert erase_from_logs([log], Leaver("ann"))[1] == []
        assert log.read_bytes() == cleaned(content)


@pytest.mark.parametrize("stays_full", [False, True])
def test_a_disk_that_fills_at_any_step_loses_nothing_and_what_is_left_undone_is_said(tmp_path, monkeypatch, stays_full):
    outcomes = set()
    for step in range(200):
        home, calls = Home(shutil.copytree(ROOT / "tests/stored/0.1.0/homes/builtin", tmp_path / str(step))), []
        (log := home.path / "events.jsonl").write_text(BEFORE)

        def filling(write, calls=calls, step=step):
            def call(*arguments, **options):
                calls.append(write)
                full = len(calls) > step if stays_full else len(calls) == step + 1
                return (no_room if full else write)(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for owner, name in ((os, "fsync"), (os, "rename"), (os, "replace"), (Path, "write_bytes"), (Path, "touch")):
                patch.setattr(owner, name, filling(getattr(owner, name)))
            try:
                home.remove("ann", logs=True)
                said = ""
            except ArasidError as error:
                said = str(error)
        if said:
            assert "No space left" in said and "run this again" in said
            outcomes |= {state for state in ("name is still in", "not finished", "not every log") if state in said}
            with suppress(ArasidError):  # for a name that is nowhere any more
                home.remove("ann", logs=True)
        assert log.read_text() == AFTER and not holding(home.path, "ann")
        assert (list(home.list()), home.check().problems) == (["bo"], ())
        if len(calls) <= step:
            break
    assert 20 < step < 199 and len(outcomes) == (3 if stays_full else 1)


@pytest.mark.slow
def test_a_person_is_erased_from_a_disk_with_no_byte_free(family, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        home, others = Home(shutil.copytree(family.path, disk / "home")), event(9, "bo", bo=1) * 60_000
        (log := home.path / "events.jsonl").write_text(BEFORE + others + BEFORE * 20_000)
        (packed := home.path / "events.jsonl.1.gz").write_bytes(gzip.compress(BEFORE.encode()))
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(40 << 20))
        run("arasid", "remove", "ann", "--logs", "--home", home.path)
        assert log.read_text() == AFTER + others + AFTER * 20_000
        assert gzip.decompress(packed.read_bytes()).decode() == AFTER
        assert (list(home.list()), home.check().problems, holding(home.path, "ann")) == (["bo", "cy"], (), [])
    finally:
        run("umount", disk)
