"""What reaches a real Mosquitto, which the tests start on loopback."""

import json
import socket
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from helpers import BIN, eventually, free_port, program, run
from hypothesis import given
from hypothesis import strategies as st
from live import SILENCE, HomeAssistant, Mosquitto, feed, link_to, listening_to, speech, until

from arasid.service.mqtt.publisher import MOST_WAITING, Publisher, node_id

ANN = replace(SILENCE, decision="speaker", speaker="ann")
ONLINE, OFFLINE = ("arasid/status", "online"), ("arasid/status", "offline")


def test_a_password_in_the_address_is_refused_and_not_shown(home):
    said = run(
        "arasid", "listen", "-", *listening_to(home), "--mqtt", "mqtt://me:secret@127.0.0.1", input="", status=2
    ).stderr
    assert "ARASID_MQTT_PASSWORD" in said
    assert "secret" not in said


@given(st.sets(st.text("a/_ -家厨", min_size=1, max_size=3), min_size=20))
def test_no_two_topics_share_a_discovery_id(topics):
    assert len(set(map(node_id, topics))) == len(topics)
    assert node_id("house/dining") == "house_dining"


def test_events_lost_at_exit_are_counted(caplog):
    with closing(Publisher(f"mqtt://127.0.0.1:{free_port()}", [0], "test")) as publisher:
        for _ in range(3):
            publisher.publish(0, ANN)
    assert "cannot reach the MQTT broker (Connection refused)" in caplog.text
    assert "never reached the MQTT broker: 3" in caplog.text


def with_password(start, folder):
    run(program("mosquitto_passwd"), "-c", "-b", folder / "passwords", "me", "pass word")
    return Mosquitto(start, folder, f"password_file {folder / 'passwords'}")


@pytest.mark.slow
def test_listen_announces_itself_and_outlives_a_broker_restart(home, start, tmp_path):
    with closing(with_password(start, tmp_path).restart()) as broker:
        messages, url = broker.subscriber("me", "pass word").messages, f"mqtt://me@127.0.0.1:{broker.port}/house/dining"
        password = {"ARASID_MQTT_PASSWORD": "pass word"}
        listener = start(BIN / "arasid", "listen", "-", "--window", 5, *listening_to(home), "--mqtt", url, env=password)
        for name in ("ann", "bo"):
            retained = {}
            while len(retained) < 2:
                retained.update(until(messages, lambda message: not message[0].endswith("event"))[-1:])
            sensor = json.loads(retained["homeassistant/sensor/house_dining/speaker_0/config"])
            assert retained[sensor["availability_topic"]] == "online"
            feed(listener, speech(name, None))
            topic, _ = until(messages, lambda message, name=name: f'"speaker": "{name}"' in message[1])[-1]
            assert topic == sensor["state_topic"]
            if name == "ann":
                broker.restart()
        listener.stdin.close()
        assert listener.wait(30) == 0
        until(messages, lambda message: message == ("house/dining/status", "offline"))


@pytest.mark.slow
def test_a_reconnect_ends_the_old_session_so_that_its_will_cannot_come_later(broker):
    """The relay drops the publisher's end of the first connection, and leaves the broker's end open."""
    messages = broker.subscriber().messages
    with link_to(broker) as link, closing(Publisher(link.url, [0], "test")) as publisher:
        until(messages, ONLINE.__eq__)
        link.ends[0][0].shutdown(socket.SHUT_RDWR)
        until(messages, ONLINE.__eq__)
        with suppress(OSError):
            link.ends[0][1].shutdown(socket.SHUT_RDWR)
        publisher.publish(0, ANN)
        assert OFFLINE not in until(messages, lambda message: "ann" in message[1])
        broker.subscriber().publish(*OFFLINE, retain=True)
        assert until(messages, ONLINE.__eq__)[-2] == OFFLINE


@pytest.mark.slow
def test_a_backlog_is_sent_whole_but_the_sensor_shows_only_its_newest_event(broker, monkeypatch):
    monkeypatch.setattr("arasid.service.mqtt.publisher.LATE_S", 0.5, raising=False)  # a reconnect takes a second
    assistant, messages = HomeAssistant(broker), broker.subscriber().messages
    with link_to(broker) as link, closing(Publisher(link.url, [0], "test")) as publisher:
        eventually(lambda: assistant.online)
        link.stall_at = b"ann"
        for answer in (ANN, replace(ANN, speaker="bo"), SILENCE):
            publisher.publish(0, answer)
        assert link.stalled.wait(30)
        link.ends[0][0].shutdown(socket.SHUT_RDWR)
        events = [body for topic, body in until(messages, lambda own: "no_speech" in own[1]) if topic.endswith("event")]
        assert [json.loads(body)["speaker"] for body in events] == ["ann", "bo", None]
        eventually(lambda: assistant.state == "no_speech")
        assert assistant.shown == ["no_speech"]


@pytest.mark.slow
def test_a_full_queue_keeps_the_announcements_and_the_newest_events(start, tmp_path, caplog):
    with closing(Mosquitto(start, tmp_path)) as broker, closing(Publisher(broker.url, [0], "test")) as publisher:
        sent = [publisher.publish(0, replace(ANN, start=number)) for number in range(MOST_WAITING + 7)]
        assert broker.restart() and sent[-1].wait(90)
        assert [event.is_set() for event in sent] == [False] * 7 + [True] * MOST_WAITING
        retained = dict(until(broker.subscriber().messages, ONLINE.__eq__))
        assert retained.keys() == {"homeassistant/sensor/arasid/speaker_0/config", "arasid/status"}
    assert "never reached the MQTT broker: 7" in caplog.text


@pytest.mark.slow
def test_sensors_that_are_gone_are_withdrawn_and_other_topics_are_left(broker):
    for topic, scenes in (("家/客厅", range(3)), ("家/厨房", range(2)), ("家/客厅", range(1))):
        Publisher(f"{broker.url}/{topic}", scenes, "test").close()
    client = broker.subscriber()
    client.publish("end")
    retained = until(client.messages, lambda message: message[0] == "end")
    sensors = [json.loads(payload) for topic, payload in retained if topic.endswith("config")]
    assert sorted(s["state_topic"] for s in sensors) == ["家/厨房/0/event", "家/厨房/1/event", "家/客厅/0/event"]
    assert len({sensor["unique_id"] for sensor in sensors}) == 3


@pytest.mark.slow
def test_no_microphone_is_unavailable_and_a_restarted_home_assistant_learns_of_a_quiet_room(broker):
    client = broker.subscriber()
    with closing(Publisher(broker.url, [0], "test")) as publisher:
        assert publisher.publish(0, ANN).wait(30)
        client.publish("homeassistant/status", "online")
        until(client.messages, lambda message: message[0] == "homeassistant/status")
        until(client.messages, ONLINE.__eq__)
        publisher.pause()
        assert until(client.messages, OFFLINE.__eq__) == [OFFLINE]  # and the name was not repeated
        publisher.publish(0, SILENCE)
        quiet, _ = until(client.messages, ONLINE.__eq__)
        assert json.loads(quiet[1])["decision"] == "no_speech"
        client.publish("homeassistant/status", "online")
        until(client.messages, quiet.__eq__)


@pytest.mark.slow
def test_each_way_of_being_turned_away_is_named(start, tmp_path, caplog, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    run(
        program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        *subject,
        "-keyout",
        key,
        "-out",
        certificate,
    )
    tls = Mosquitto(start, tmp_path, f"certfile {certificate}\nkeyfile {key}\nallow_anonymous true").restart().port
    guarded = with_password(start, tmp_path)
    with closing(Publisher(f"mqtt://me@127.0.0.1:{guarded.port}", [0], "test")):
        eventually(lambda: "cannot reach" in caplog.text)
        guarded.restart()
        eventually(lambda: "refused the user or password" in caplog.text)
    for url, message in (
        (f"mqtts://127.0.0.1:{tls}", "certificate is not trusted"),
        (f"mqtt://127.0.0.1:{tls}", "use mqtts://"),
        (f"mqtts://127.0.0.1:{guarded.port}", "use mqtt://"),
    ):
        caplog.clear()
        Publisher(url, [0], "test").close()
        assert message in caplog.text
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with closing(Publisher(f"mqtts://127.0.0.1:{tls}", [0], "test")) as publisher:
        assert publisher.publish(0, ANN).wait(30)
