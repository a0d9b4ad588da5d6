"""`remove --logs`: someone who withdraws leaves no name, turn or score, and nobody else loses anything."""

import gzip
import json
import os
import shutil
import threading
from dataclasses import replace

import pytest
from helpers import json_lines, reader, run, snapshot

from arasid import ArasidError, Home
from arasid.service.event_log import EventLog
from arasid.study.erasure import Erased, erase_from_logs


@pytest.fixture
def home(family, tmp_path):
    return Home(shutil.copytree(family.path, tmp_path / "home"))


def event(start, speaker, **scores):
    fields = {"start": start, "decision": "speaker" if speaker else "unknown", "speaker": speaker, "scores": scores}
    return json.dumps(fields) + "\n"


BEFORE = event(0, "ann", ann=5, bo=1) + event(1, "bo", ann=0, bo=4) + event(2, "Ann ", Ann=5) + event(3, None, anna=1)
AFTER = event(1, "bo", bo=4) + event(3, None, anna=1)


def test_the_person_goes_from_every_log_rotated_ones_included(home, tmp_path):
    (log := home.path / "events.jsonl").write_text(BEFORE + '{"start": 4, "speaker": "an')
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
    erase_from_logs([log], "ann", {"ANN"})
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
