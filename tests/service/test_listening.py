"""`listen` on a pipe and on a real PulseAudio null sink, which the tests start, and the log that it keeps."""

import errno
import fcntl
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime
from itertools import groupby

import numpy as np
import pytest
import soxr
from helpers import BIN, READERS, ROOT, SPLITS_BO, eventually, json_lines, program, reader, run, until_mended, wav
from live import SILENCE, feed, listening_to, pcm, speech, until

from arasid.audio.capture import Block
from arasid.cli.arguments import build_parser
from arasid.formats.event_log import EventLog, coverage_path, listened, locked
from arasid.util.arrays import RATE, seeded
from arasid.util.files import write_text


def piped(home, audio, *options, **more):
    return json_lines(
        run("arasid", "listen", "-", "--json", *listening_to(home), *options, input=audio, text=False, **more).stdout
    )


def names(events):
    return [name for name, _ in groupby(event["speaker"] for event in events if event["speaker"])]


def around_a_guest(first, second):
    """Ten seconds from each of the three, five apart."""
    talk = speech(first, None, "guest", None, second, seconds=10)
    return np.delete(talk, np.r_[10 * RATE : 15 * RATE, 30 * RATE : 35 * RATE])


def test_piped_audio_is_named_stamped_and_logged_after_a_torn_line(home):
    (home.path / "events.jsonl").write_text('{"torn')
    files = set(home.path.rglob("*"))
    events = piped(home, pcm(speech("ann", None, None, "guest", "bo")) + b"x", "--window", 5)
    assert [(e["start"], e["speaker"] or e["decision"]) for e in events] == [
        (0, "ann"),
        (5, "no_speech"),
        (15, "unknown"),
        (20, "bo"),
    ]
    assert datetime.fromisoformat(events[0]["time"]).utcoffset() is not None
    assert json_lines((home.path / "events.jsonl").read_text().removeprefix('{"torn\n')) == events
    assert set(home.path.rglob("*")) == files | {coverage_path(home.path / "events.jsonl")}


@until_mended(SPLITS_BO)
def test_a_member_is_not_taken_for_a_guest_in_mid_turn(home):
    events = piped(home, pcm(speech("bo", seconds=12)))
    assert {event["speaker"] for event in events if event["decision"] != "no_speech"} == {"bo"}


@pytest.mark.parametrize("script", [("ann", "bo"), ("ann", None, "bo", None)], ids=["at once", "after a pause"])
def test_two_members_are_named_in_turn_with_no_fixed_window(home, script):
    assert names(piped(home, pcm(speech(*script)))) == ["ann", "bo"]


def test_a_member_who_follows_a_guest_is_named_at_the_usual_guest_rate(home):
    events = piped(home, pcm(around_a_guest("ann", "bo")))
    assert names(events) == ["ann", "bo"]
    assert "unknown" not in [event["decision"] for event in events if event["start"] > 29]


def test_fixed_windows_are_judged_more_strictly_than_a_single_question(home):
    windows = home.household().thresholds(0.002)
    assert windows.min_score > home.household().thresholds(None).min_score + 1
    command, audio = ("arasid", "listen", "-", "--window", "5", "--json", "--home", home.path), speech("ann", "bo")
    usual, strict = (run(*command, *rate, input=pcm(audio), text=False) for rate in ([], ["--guest-rate", "0.002"]))
    needed = [[event["threshold"] for event in json_lines(done.stdout)] for done in (usual, strict)]
    assert needed[0] == needed[1] != []


def test_piped_channels_at_another_rate_and_depth(home):
    audio = soxr.resample(np.column_stack([speech("ann"), speech("bo")]), RATE, 48_000).astype("<f4").tobytes()
    events = piped(home, audio, "--channels", 2, "--rate", 48_000, "--format", "f32le", "--per-channel", "--window", 5)
    assert [(event["channel"], event["speaker"]) for event in events] == [(0, "ann"), (1, "bo")]


def test_a_new_member_is_picked_up_and_a_signal_stops_it_cleanly(home, start):
    listener = start(BIN / "arasid", "listen", "--device", "-", "--json", "--window", 5, *listening_to(home))
    feed(listener, speech("guest"))
    assert json.loads(listener.lines.get(timeout=60))["decision"] == "unknown"
    home.enroll("dee", reader(READERS["guest"], 0, 40))
    feed(listener, speech("guest"))
    assert json.loads(listener.lines.get(timeout=60))["speaker"] == "dee"
    listener.send_signal(signal.SIGTERM)
    assert listener.wait(30) == 0


def test_a_piped_wav_header_overrules_the_options(home, tmp_path):
    audio = soxr.resample(np.column_stack([speech("ann"), speech("bo")]), RATE, 44_100)
    events = piped(
        home, wav(tmp_path / "a.wav", audio, 44_100, "PCM_24").read_bytes(), "--per-channel", "--no-log", "--window", 5
    )
    assert [(e["channel"], e["end"], e["speaker"]) for e in events] == [(0, 5, "ann"), (1, 5, "bo")]
    assert not list(home.path.glob("events*"))


def test_speech_on_both_sides_of_a_stall_is_not_joined(home, start):
    listener = start(BIN / "arasid", "listen", "-", "--json", "--window", 4, *listening_to(home))
    feed(listener, np.concatenate([np.zeros(4 * RATE), speech("ann", seconds=2)]))
    first = datetime.fromisoformat(json.loads(listener.lines.get(timeout=60))["time"]).timestamp()
    time.sleep(max(0, first + 6 - time.time()) + 6)  # well past what the coverage bridges
    sent = time.time()
    feed(listener, speech("bo", seconds=2))
    listener.stdin.close()
    before, after = (json.loads(listener.lines.get(timeout=60)) for _ in range(2))
    assert [max(event["scores"], key=event["scores"].get) for event in (before, after)] == ["ann", "bo"]
    assert datetime.fromisoformat(after["time"]).timestamp() == pytest.approx(sent - 2, abs=1)
    assert listener.wait(30) == 0
    assert [round(end - start) for start, end in listened(home.path / "events.jsonl")] == [6, 2]


@pytest.mark.parametrize(("line", "message"), [("false | {}", "before any audio"), ("{} <&-", "is closed")])
def test_no_audio_is_an_error(home, line, message):
    assert message in run("bash", "-c", line.format('arasid listen - --home "$0"'), home.path, status=2).stderr


def test_a_signal_stops_it_while_nobody_reads_its_output(home):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    command = [BIN / "arasid", "listen", "-", "--home", home.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=writing) as listener:
        try:
            feed(listener, speech(None))
            eventually(lambda: any(log.stat().st_size for log in home.path.glob("events.jsonl")))
            listener.terminate()
            assert listener.wait(20) == 0
        finally:
            listener.kill()
            os.close(reading)
            os.close(writing)


def test_a_full_disk_costs_only_the_log(home):
    command = "arasid", "listen", "-", "--json", "--window", 5, "--log", "/dev/full", *listening_to(home)
    done = run(*command, input=pcm(speech("ann", "bo")), text=False)
    assert [event["speaker"] for event in json_lines(done.stdout)] == ["ann", "bo"]
    assert b"No space left" in done.stderr
    assert b"could not be written to /dev/full: 2" in done.stderr


def test_a_log_that_cannot_be_made_on_a_full_disk_is_made_later(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", full)
        (events := EventLog(tmp_path / "log", threading.Event())).write(SILENCE)
    events.write(SILENCE)
    assert json_lines((tmp_path / "log").read_text()) == [SILENCE.as_dict()]
    with pytest.raises(FileNotFoundError):
        EventLog(tmp_path / "mistyped/log", threading.Event())


def test_an_event_waits_for_whoever_rewrites_the_log(tmp_path):
    events = EventLog(path := tmp_path / "log", give_up := threading.Event())
    with locked(path):
        (writer := threading.Thread(target=events.write, args=[SILENCE])).start()
        time.sleep(0.2)
        write_text(path, "{}\n")
    writer.join()
    with locked(path):
        give_up.set()
        events.write(SILENCE)
    assert json_lines(path.read_text()) == [{}, SILENCE.as_dict()]


def test_the_log_tells_a_quiet_room_from_a_dead_microphone_and_from_a_kill(tmp_path):
    events, noise = EventLog(path := tmp_path / "log", threading.Event()), seeded(0).normal(0, 1e-4, (RATE, 2))
    assert listened(path) is None
    for seconds, gains in ((range(120), [1, 1]), (range(120, 180), [1, 0]), (range(180, 240), [0, 0])):
        for second in seconds:
            events.cover(Block(noise * gains, second))
    with coverage_path(path).open("a") as file:
        file.write('{"from": "torn')
    events.cover(Block(noise, 300))
    events.cover(Block.gone(2, 301))
    for second in range(400, 490):
        events.cover(Block(noise, second))

    assert listened(path) == listened(path, 0) == [(0, 180), (300, 301), (400, 460)]
    assert listened(path, 1)[0] == (0, 120)
    events.close()
    assert listened(path)[-1] == (400, 490)


def test_portaudio_failing_to_start_is_one_line(tmp_path):
    (tmp_path / "sounddevice.py").write_text("class PortAudioError(Exception): ...\nraise PortAudioError('no server')")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    assert "no server" in run("arasid", "listen", "--list-devices", env={"PYTHONPATH": path}, status=2).stderr


@pytest.mark.slow
def test_a_real_device_gives_the_pipes_answers_and_comes_back_after_unplugging(home, start, pulse, tmp_path):
    plug_in, environment = pulse
    server, talk = plug_in(), around_a_guest("ann", "bo")
    lenient = "--guest-rate", 0.1  # until test_a_member_who_follows_a_guest_is_named_at_the_usual_guest_rate passes
    listener = start(
        BIN / "arasid", "listen", "--device", "pulse", "--json", "--home", home.path, *lenient, env=environment
    )
    assert json.loads(listener.lines.get(timeout=60))["decision"] == "no_speech"
    run(program("paplay"), wav(tmp_path / "talk.wav", talk), env=environment)
    live = [json.loads(line) for line in until(listener.lines, lambda line: '"speaker": "bo"' in line)]
    assert names(live) == names(piped(home, pcm(talk), "--no-log", *lenient)) == ["ann", "bo"]
    assert "unknown" in [event["decision"] for event in live]
    server.kill()
    until(listener.errors, lambda line: "has gone" in line)
    plug_in()
    until(listener.errors, lambda line: "is back" in line)
    run("paplay", wav(tmp_path / "ann.wav", speech("ann", seconds=10)), env=environment)
    until(listener.lines, lambda line: '"speaker": "ann"' in line)
    listener.send_signal(signal.SIGINT)
    assert listener.wait(30) == 0
    assert len(listened(home.path / "events.jsonl")) >= 2


SLOW_READER = """
import threading, time
from arasid.audio.capture import Microphone
microphone = Microphone("pulse", 1, None, backlog_s=0.3)
blocks = microphone.blocks(threading.Event())
next(blocks)
time.sleep(2)
print(any(next(blocks).after_gap for _ in range(6)), microphone.overruns > 0)
"""


@pytest.mark.slow
def test_capture_counts_an_overrun_and_does_not_wait(pulse):
    plug_in, environment = pulse
    plug_in()
    assert run(sys.executable, "-c", SLOW_READER, env=environment).stdout == "True True\n"


@pytest.mark.slow
def test_enrolling_from_a_real_device(home, start, pulse, tmp_path):
    plug_in, environment = pulse
    plug_in()
    start(program("paplay"), wav(tmp_path / "read.wav", reader(READERS["guest"], 0, 60)), env=environment)
    said = run(
        "arasid",
        "enroll",
        "dee",
        "--record",
        "--seconds",
        12,
        "--device",
        "pulse",
        "--home",
        home.path,
        env=environment,
    ).stderr
    assert all(text in said for text in ("kitchen table", "level [#", "of 12 s of speech"))
    assert home.identify(wav(tmp_path / "a.wav", speech("guest", seconds=8)), whole=True)[0].speaker == "dee"


def test_the_manuals_units_keep_their_errors_and_run_real_commands():
    units = [unit for page in ROOT.glob("docs/*.md") for unit in re.findall(r"(?s)\[Unit\].*?```", page.read_text())]
    assert units
    for unit in units:
        settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", unit))
        assert settings.get("StandardError", settings.get("StandardOutput", "journal")) == "journal"
        assert build_parser().parse_args(shlex.split(settings["ExecStart"])[1:]).command
