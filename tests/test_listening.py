"""`listen` on a pipe, on a real PulseAudio null sink, and with a real Mosquitto. The tests start both."""

import json
import os
import queue
import shutil
import signal
import sys
import time
from datetime import datetime
from itertools import groupby

import numpy as np
import paho.mqtt.client as mqtt
import pytest
import soxr
from helpers import BIN, READERS, free_port, json_lines, program, reader, run, wav
from hypothesis import given
from hypothesis import strategies as st

from arasid import Home
from arasid.arrays import RATE
from arasid.audio.capture import Block
from arasid.service.listening import GUEST_RATE, buffers


def speech(*names, seconds=5):
    return np.concatenate([reader(READERS[name], 1, seconds) if name else np.zeros(seconds * RATE) for name in names])


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def listening_to(home):
    """At the guest rate of a single question, so that one window of each member is enough."""
    return "--home", home.path, "--guest-rate", 0.03


def piped(home, audio, *options, **more):
    return json_lines(
        run("arasid", "listen", "-", "--json", *listening_to(home), *options, input=audio, text=False, **more).stdout
    )


@pytest.fixture
def home(family, tmp_path):
    return Home(shutil.copytree(family.path, tmp_path / "home"))


def until(items, wanted):
    """Everything up to and including the first item that is wanted."""
    seen, deadline = [], time.monotonic() + 90
    while not seen or not wanted(seen[-1]):
        seen.append(items.get(timeout=max(0, deadline - time.monotonic())))
    return seen


def feed(listener, audio):
    listener.stdin.write(pcm(audio))
    listener.stdin.flush()


@given(st.lists(st.integers(0, 3 * RATE), max_size=8))
def test_buffers_keep_every_sample_and_its_time(sizes):
    samples, edges = np.arange(sum(sizes))[:, None], np.cumsum([0, *sizes])
    made = list(buffers((Block(samples[a : a + n], a / RATE) for a, n in zip(edges, sizes, strict=False)), 2 * RATE))
    assert sum(len(buffer.samples) for buffer in made) > len(samples) - RATE
    for number, buffer in enumerate(made):
        assert buffer.time == pytest.approx(2 * number)
        np.testing.assert_array_equal(buffer.samples, samples[2 * RATE * number :][: 2 * RATE])


def test_piped_audio_is_named_stamped_and_logged_after_a_torn_line(home):
    (home.path / "events.jsonl").write_text('{"torn')
    files = set(home.path.rglob("*"))
    events = piped(home, pcm(speech("ann", None, None, "guest", "bo")) + b"x")
    assert [(e["start"], e["speaker"] or e["decision"]) for e in events] == [
        (0, "ann"),
        (5, "no_speech"),
        (15, "unknown"),
        (20, "bo"),
    ]
    assert datetime.fromisoformat(events[0]["time"]).utcoffset() is not None
    assert json_lines((home.path / "events.jsonl").read_text().removeprefix('{"torn\n')) == events
    assert set(home.path.rglob("*")) == files


def test_listening_is_stricter_by_default_than_a_single_question(home):
    listening = home.household().thresholds(None, GUEST_RATE)
    assert listening.min_score > home.household().thresholds(None).min_score + 2
    done = run("arasid", "listen", "-", "--json", "--home", home.path, input=pcm(speech("ann", "bo")), text=False)
    for event in json_lines(done.stdout):
        assert bool(event["speaker"]) == (max(event["scores"].values()) > listening.min_score)


def test_piped_channels_at_another_rate_and_depth(home):
    audio = soxr.resample(np.column_stack([speech("ann"), speech("bo")]), RATE, 48_000).astype("<f4").tobytes()
    events = piped(home, audio, "--channels", 2, "--rate", 48_000, "--format", "f32le", "--per-channel")
    assert [(event["channel"], event["speaker"]) for event in events] == [(0, "ann"), (1, "bo")]


def test_a_new_member_is_picked_up_and_a_signal_stops_it_cleanly(home, start):
    listener = start(BIN / "arasid", "listen", "--device", "-", "--json", *listening_to(home))
    feed(listener, speech("guest"))
    assert json.loads(listener.lines.get(timeout=60))["decision"] == "unknown"
    home.enroll("dee", reader(READERS["guest"], 0, 40))
    feed(listener, speech("guest"))
    assert json.loads(listener.lines.get(timeout=60))["speaker"] == "dee"
    listener.send_signal(signal.SIGTERM)
    assert listener.wait(30) == 0


def test_a_password_in_the_address_is_refused_and_not_shown(home):
    said = run(
        "arasid", "listen", "-", *listening_to(home), "--mqtt", "mqtt://me:secret@127.0.0.1", input="", status=2
    ).stderr
    assert "ARASID_MQTT_PASSWORD" in said
    assert "secret" not in said


@pytest.mark.slow
def test_mqtt_announces_itself_and_outlives_a_broker_restart(home, start, tmp_path):
    port = free_port()
    run(program("mosquitto_passwd"), "-c", "-b", tmp_path / "passwords", "me", "pass word")
    user = "user root\n" * (os.geteuid() == 0)
    (tmp_path / "m.conf").write_text(f"listener {port} 127.0.0.1\npassword_file {tmp_path / 'passwords'}\n{user}")
    messages, client = queue.Queue(), mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.username_pw_set("me", "pass word")
    client.on_connect = lambda client, *_: client.subscribe("#", 1)
    client.on_message = lambda _, __, message: messages.put((message.topic, message.payload.decode()))
    client.connect_async("127.0.0.1", port)
    client.loop_start()
    address = f"mqtt://me@127.0.0.1:{port}/house/dining"
    listener = start(
        BIN / "arasid", "listen", "-", *listening_to(home), "--mqtt", address, env={"ARASID_MQTT_PASSWORD": "pass word"}
    )
    broker = None
    for name in ("ann", "bo"):
        if broker:
            broker.kill()
            broker.wait()
        broker = start(program("mosquitto"), "-c", tmp_path / "m.conf")
        retained = {}
        while len(retained) < 2:
            retained.update(until(messages, lambda message: not message[0].endswith("event"))[-1:])
        sensor = json.loads(retained["homeassistant/sensor/house_dining/speaker_0/config"])
        assert retained[sensor["availability_topic"]] == "online"
        feed(listener, speech(name))
        assert (
            until(messages, lambda message, name=name: f'"speaker": "{name}"' in message[1])[-1][0]
            == sensor["state_topic"]
        )
    listener.stdin.close()
    assert listener.wait(30) == 0
    until(messages, lambda message: message == ("house/dining/status", "offline"))
    client.disconnect()
    client.loop_stop()


@pytest.mark.slow
def test_a_real_device_gives_the_pipes_answers_and_comes_back_after_unplugging(home, start, pulse, tmp_path):
    plug_in, environment = pulse
    server, talk = plug_in(), speech("ann", None, "guest", None, "bo", seconds=10)
    talk = np.delete(talk, np.r_[10 * RATE : 15 * RATE, 30 * RATE : 35 * RATE])
    listener = start(BIN / "arasid", "listen", "--device", "pulse", "--json", *listening_to(home), env=environment)
    assert json.loads(listener.lines.get(timeout=60))["decision"] == "no_speech"
    run(program("paplay"), wav(tmp_path / "talk.wav", talk), env=environment)
    live = [json.loads(line) for line in until(listener.lines, lambda line: '"speaker": "bo"' in line)]

    def names(events):
        return [name for name, _ in groupby(event["speaker"] for event in events if event["speaker"])]

    assert names(live) == names(piped(home, pcm(talk))) == ["ann", "bo"]
    assert "unknown" in [event["decision"] for event in live]
    server.kill()
    until(listener.errors, lambda line: "has gone" in line)
    plug_in()
    until(listener.errors, lambda line: "is back" in line)
    run("paplay", wav(tmp_path / "ann.wav", speech("ann", seconds=10)), env=environment)
    until(listener.lines, lambda line: '"speaker": "ann"' in line)
    listener.send_signal(signal.SIGINT)
    assert listener.wait(30) == 0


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
