"""`arasid serve --wyoming`: a real server process, and the library's own client, all on loopback."""

import asyncio
import json
import queue
import resource
import signal
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from zlib import crc32

import pytest
from helpers import READERS, eventually, free_port, provided, reader
from live import SILENCE, HomeAssistant, accepts, link_to, pcm, serving, speech, until
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe

from arasid import ArasidError
from arasid.service.endpoints import Endpoint
from arasid.service.mqtt.publisher import COMMAND, Publisher
from arasid.service.serving import ServeSettings
from arasid.service.wyoming.proxy import READ_S, Proxy, TextOptions
from arasid.util.arrays import RATE

INFO = Event("info", {"asr": [{"name": "checksum"}], "a later key": "é"})
MISBEHAVIOURS = {
    "fails": ["error"],
    "fails twice": ["error", "error"],
    "fails, then answers": ["error", "transcript"],
    "answers twice": ["transcript", "transcript"],
    "streams": ["transcript-start", "transcript", "transcript-stop"],
    "mute": [],
}


class Checksummer(socketserver.StreamRequestHandler):
    """Stands for a speech-to-text server. Its text is the checksum of the audio that it got.

    The language may name a way to misbehave.
    """

    def handle(self):
        audio, language = b"", None
        while event := read_event(self.rfile):
            audio += event.payload or b""
            language = (event.data or {}).get("language", language)
            if event.type == "describe":
                write_event(INFO, self.wfile)
            elif language == "dies" and audio:
                return
            elif event.type == "audio-stop" and language in MISBEHAVIOURS:
                for kind in MISBEHAVIOURS[language]:
                    write_event(Event(kind, {"text": language}), self.wfile)
                audio, language = b"", None
            elif event.type == "audio-stop" or (language == "hasty" and len(audio) >= 12 * RATE):
                write_event(Event("transcript-chunk", {"text": "so far"}), self.wfile)
                write_event(Transcript(f" {crc32(audio)}", language=language).event(), self.wfile)
                audio, language = b"", None
        if audio:
            self.server.abandoned.put(audio)


@pytest.fixture(scope="module")
def upstream():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Checksummer) as server:
        server.daemon_threads, server.abandoned, server.port = True, queue.Queue(), server.server_address[1]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def proxy_to(port, home, *options):
    return serving(home, "--wyoming", "tcp://127.0.0.1:0", "--stt", f"tcp://127.0.0.1:{port}", *options)


@pytest.fixture(scope="module")
def proxy(upstream, family):
    with proxy_to(upstream.port, family, "--name-in-text", "--members-only") as server:
        yield server


def command(audio, language="en", rate=RATE):
    """As Home Assistant sends it."""
    chunks = [AudioChunk(rate, 2, 1, audio[at : at + 2048]) for at in range(0, len(audio), 2048)]
    return [own.event() for own in (Transcribe(language=language), AudioStart(rate, 2, 1), *chunks, AudioStop())]


def replies(port, events):
    async def exchange():
        async with asyncio.timeout(200), AsyncTcpClient("127.0.0.1", port) as client:
            for event in events:
                await client.write_event(event)
            got = [await client.read_event()]
            while got[-1].type not in ("transcript", "info", "error"):
                got.append(await client.read_event())
            return got

    return asyncio.run(exchange())


def text(server, audio, **options):
    return replies(server.wyoming, command(audio, **options))[-1].data["text"]


def said_by(name):
    return pcm(speech(name, seconds=8))


def test_options_put_the_name_in_the_text_and_blank_a_guest(proxy):
    assert text(proxy, said_by("ann")) == f"[ann] {crc32(said_by('ann'))}"
    assert replies(proxy.wyoming, command(said_by("guest"))) == [Transcript("", language="en").event()]
    assert text(proxy, said_by(None)) == ""
    assert replies(proxy.wyoming, [Describe().event()]) == [INFO]


def test_a_server_that_answers_before_the_audio_stops(proxy):
    assert replies(proxy.wyoming, command(said_by("bo"), "hasty")[:-1])[-1].data["text"].startswith("[bo] ")


def test_commands_that_share_a_connection_each_get_their_own_speaker(proxy):
    with socket.create_connection(("127.0.0.1", proxy.wyoming), timeout=60) as client, client.makefile("rwb") as file:
        for event in command(said_by("ann")) + command(said_by("guest")) + command(said_by("bo"))[2:]:
            write_event(event, file)
        assert [read_event(file).data["text"][:4] for _ in range(3)] == ["[ann", "", "[bo]"]


@contextmanager
def connected(port):
    """Yields a socket, a function that sends it events, and an iterator over its replies."""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as client, client.makefile("rwb") as file:
        yield client, lambda events: [write_event(own, file) for own in events], iter(lambda: read_event(file), None)


@pytest.mark.parametrize("way", [way for way, answers in MISBEHAVIOURS.items() if answers])
@pytest.mark.parametrize("waits", [False, True])
def test_whatever_the_server_makes_of_one_command_the_next_have_their_own_speakers(proxy, way, waits):
    with connected(proxy.wyoming) as (_, send, got):
        send(command(said_by("ann"), way))
        seen = [next(got)] if waits else []
        send(command(said_by("guest")) + command(said_by("cy"), "last"))
        while not seen or seen[-1].data.get("language") != "last":
            seen.append(next(got))
    *before, guest, cy = [event.data["text"] for event in seen if event.type == "transcript"]
    assert (guest, cy) == ("", f"[cy] {crc32(said_by('cy'))}")
    assert before in ([], [f"[ann] {way}"])
    assert seen[0].type == MISBEHAVIOURS[way][0]
    assert (way == "streams") == any(event.type == "transcript-stop" for event in seen)


def test_a_command_that_is_begun_again_shares_no_audio_with_the_first_try(proxy):
    events = command(said_by("guest"), "de")[:-1] + command(said_by("ann"))[1:]
    assert replies(proxy.wyoming, events) == [Transcript(f"[ann] {crc32(said_by('ann'))}", language="de").event()]


def test_a_client_that_half_closes_gets_its_reply(proxy):
    ann = said_by("ann")
    for events, kind, start in (
        (command(ann), "transcript", "[ann] "),
        (command(ann, "hasty")[:-1], "transcript", "[ann] "),
        (command(ann)[:-1], "error", "a client's command ended without audio-stop"),
        ([Describe().event()], "info", ""),
    ):
        with connected(proxy.wyoming) as (client, send, got):
            send(events)
            client.shutdown(socket.SHUT_WR)
            (reply,) = got
        assert reply.type == kind and reply.data.get("text", "").startswith(start)
    with connected(proxy.wyoming) as (client, send, got):
        send([*command(ann), Describe().event()])
        client.shutdown(socket.SHUT_WR)
        assert [event.type for event in got] == ["transcript", "info"]


def test_a_server_that_dies_in_mid_command_is_an_error(proxy):
    with connected(proxy.wyoming) as (_, send, got):
        send(command(said_by("ann"), "dies"))
        assert [(event.type, event.data["code"]) for event in got] == [("error", "stt-failed")]


def test_a_command_that_is_never_answered_is_an_error_and_the_next_has_its_own_speaker(upstream, monkeypatch):
    monkeypatch.setattr("arasid.service.wyoming.exchange.ANSWER_S", 1)

    def by_length(samples, _):
        return replace(SILENCE, decision="speaker", speaker=str(len(samples)))

    def ask(port):
        with connected(port) as (_, send, got):
            send(command(bytes(2), "mute") + command(bytes(4)))
            return [next(got) for _ in range(3)]

    async def through_proxy():
        listener, stt = Endpoint("127.0.0.1", 0).bind(), Endpoint("127.0.0.1", upstream.port)
        async with await Proxy(stt, by_length, None, TextOptions(name_in_text=True)).listen(listener):
            return await asyncio.to_thread(ask, listener.getsockname()[1])

    error, _, transcript = asyncio.run(through_proxy())
    assert error.type == "error" and "in time" in error.data["text"]
    assert transcript.data["text"] == f"[2] {crc32(bytes(4))}"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("door", ["http", "wyoming"])
def test_more_idle_connections_than_the_process_may_open_hang_neither_service(proxy, door):
    resource.prlimit(proxy.pid, resource.RLIMIT_NOFILE, (512, 512))
    with ExitStack() as stack:
        for _ in range(700):
            stack.enter_context(socket.create_connection(("127.0.0.1", getattr(proxy, door)), timeout=30))
        with closing(HTTPConnection("127.0.0.1", proxy.http, timeout=8)) as connection:
            connection.request("GET", "/health")
            assert connection.getresponse().status == 200
        assert text(proxy, said_by("ann")).startswith("[ann] ")
    assert "Too many open files" not in proxy.said()


def test_the_text_goes_through_when_identification_fails(proxy):
    assert text(proxy, b"1234", rate=3) == f"[unknown] {crc32(b'1234')}"
    assert "a rate of 3 Hz" in proxy.said()


def test_eight_clients_at_once_each_get_their_own_speaker_and_text(proxy):
    clips = [(name, pcm(reader(READERS[name], 1, 8 + n / 10))) for name in ("ann", "bo") for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda clip: text(proxy, clip[1]), clips))
    assert texts == [f"[{name}] {crc32(audio)}" for name, audio in clips]


def test_a_client_that_leaves_half_way_or_talks_rubbish_troubles_nobody(proxy, upstream):
    with socket.create_connection(("127.0.0.1", proxy.wyoming)) as client, client.makefile("wb") as file:
        for event in command(said_by("bo"))[:5]:
            write_event(event, file)
        file.write(b'{"type": "audio-chunk", "payload_length": 99}\ncut')
    eventually(lambda: upstream.abandoned.get(timeout=30) == said_by("bo")[: 3 * 2048])
    for rubbish in (b"POST / HTTP/1.1\r\n", b"[]\n", b"{}\n", b'{"type": "x", "payload_length": 9999999999}\n'):
        with socket.create_connection(("127.0.0.1", proxy.wyoming), timeout=30) as client:
            client.sendall(rubbish)
            assert client.recv(99) == b""
    assert text(proxy, said_by("ann")).startswith("[ann] ")


def test_an_upstream_that_is_down_is_an_error_until_it_is_back_and_then_nothing_is_changed(family):
    with proxy_to(port := free_port(), family) as server:
        events = command(said_by("guest"), "de")
        assert "cannot reach the speech-to-text server" in replies(server.wyoming, events)[-1].data["text"]
        with socketserver.TCPServer(("127.0.0.1", port), Checksummer) as back:
            threading.Thread(target=lambda: [back.handle_request() for _ in range(2)], daemon=True).start()
            assert replies(server.wyoming, events) == replies(port, events)


def test_only_a_member_or_a_failure_of_ours_passes_the_filter():
    def passed(**fields):
        return TextOptions(members_only=True).apply("go", replace(SILENCE, **fields))

    assert [passed(decision=own) for own in ("speaker", "undecided", "unknown", "overlap")] == ["go", "go", "", ""]
    assert passed(decision="unknown", extra={"error": "the home is empty"}) == "go"


def test_addresses_and_options_that_make_no_sense_are_refused():
    for uri in ("tcp://:10300", "tcp://localhost", "localhost:10300", "tcp://localhost:99999", "http://localhost:1"):
        with pytest.raises(ArasidError, match="tcp://HOST:PORT"):
            Endpoint.parse(uri)
    here = Endpoint.parse("tcp://[::1]:10300")
    for wyoming, stt, mqtt in ((here, None, None), (here, here, None), (None, None, "mqtt://localhost")):
        with pytest.raises(ArasidError, match="--stt"):
            ServeSettings(here, wyoming, stt, mqtt, TextOptions(), None)


def next_event(messages):
    return json.loads(until(messages, lambda message: message[0] == "arasid/command/event")[-1][1])


@pytest.mark.slow
def test_the_speaker_reaches_the_broker_before_the_transcript_returns(family, upstream, broker):
    with proxy_to(upstream.port, family, "--mqtt", broker.url) as server, ThreadPoolExecutor(2) as pool:
        # A subscriber with no thread of its own: what it can read when the transcript comes was sent before.
        subscriber = broker.subscriber()
        until(subscriber.messages, ("arasid/command/status", "online").__eq__)
        subscriber.loop_stop()
        for name, label in (("ann", "ann"), ("guest", "unknown"), ("bo", "bo"), (None, "no_speech")):
            assert text(server, said_by(name)) == f" {crc32(said_by(name))}"
            for _ in range(5):
                subscriber.loop(0)
            event = json.loads(subscriber.messages.queue[-1][1])
            assert (event["speaker"] or event["decision"]) == label

        ends = sorted(pool.map(lambda name: text(server, said_by(name)) and time.monotonic(), ("ann", "bo")))
        assert ends[1] - ends[0] > READ_S / 2


def runs_as(assistant, server, name):
    """What an automation reads when the transcript comes, or the code of the error that comes instead."""
    with connected(server.wyoming) as (_, send, got):
        send(command(said_by(name)))
        reply = next(event for event in got if event.type in ("transcript", "error"))
        return assistant.state if reply.type == "transcript" else reply.data["code"]


REFUSED = "speaker-not-delivered"


@pytest.mark.slow
def test_no_transcript_overtakes_its_speaker_on_a_busy_broker(family, upstream, broker):
    assistant = HomeAssistant(broker)
    with proxy_to(upstream.port, family, "--mqtt", broker.url) as server, assistant.busy():
        eventually(lambda: assistant.online)
        states = [runs_as(assistant, server, name) for name in ("ann", "guest", "cy") * 20]
    overtaken = [state for state, right in zip(states, ("ann", "unknown", "cy") * 20, strict=True) if state != right]
    assert len(overtaken) == 0


@pytest.mark.slow
def test_while_the_broker_is_frozen_or_gone_nobody_runs_under_the_last_name_and_none_comes_late(
    family, upstream, broker
):
    assistant = HomeAssistant(broker)
    with proxy_to(upstream.port, family, "--mqtt", broker.url) as server:
        eventually(lambda: assistant.online)
        assert runs_as(assistant, server, "ann") == "ann"
        broker.process.send_signal(signal.SIGSTOP)
        assert [runs_as(assistant, server, name) for name in ("guest", "cy", "ann")] == [REFUSED, REFUSED, "ann"]
        broker.process.send_signal(signal.SIGCONT)
        assert runs_as(assistant, server, "guest") == "unknown"
        assert assistant.shown == ["ann", "unknown"]

        # With no name standing, the assistant goes on working.
        broker.process.kill()
        assert [runs_as(assistant, server, name) for name in ("guest", "cy")] == ["unknown", "unknown"]
        assistant.online = False
        broker.restart()
        eventually(lambda: assistant.online)
        assert runs_as(assistant, server, "ann") == "ann"
        assert "cy" not in assistant.shown
        broker.process.kill()
        assert runs_as(assistant, server, "guest") == REFUSED


@pytest.mark.slow
@pytest.mark.parametrize("link_breaks", [False, True])
def test_a_name_that_is_stuck_on_its_way_bars_others_and_does_not_stand_afterwards(
    family, upstream, broker, link_breaks
):
    assistant, messages = HomeAssistant(broker), broker.subscriber().messages
    with link_to(broker) as link, proxy_to(upstream.port, family, "--mqtt", link.url) as server:
        eventually(lambda: assistant.online)
        assert runs_as(assistant, server, "guest") == next_event(messages)["decision"] == "unknown"
        link.stall_at = b'"speaker": "ann"'
        assert [runs_as(assistant, server, name) for name in ("ann", "guest")] == ["unknown", REFUSED]
        if link_breaks:
            link.ends[0][0].shutdown(socket.SHUT_RDWR)
        else:
            link.resume.set()
            assert next_event(messages)["speaker"] == "ann"
        assert "too late" in next_event(messages)["error"]
        assert runs_as(assistant, server, "cy") == "cy"


@pytest.mark.slow
def test_a_name_that_an_earlier_run_left_counts_as_standing(family, upstream, broker):
    assistant = HomeAssistant(broker)
    with proxy_to(upstream.port, family, "--mqtt", broker.url) as server:
        eventually(lambda: assistant.online)
        assert runs_as(assistant, server, "ann") == "ann"
        broker.process.send_signal(signal.SIGSTOP)
    with proxy_to(upstream.port, family, "--mqtt", broker.url) as server:
        assert assistant.state == "ann"
        assert runs_as(assistant, server, "guest") == REFUSED


@pytest.mark.slow
def test_commands_go_through_again_once_the_last_name_has_expired(broker, monkeypatch):
    from arasid.service.wyoming.command_sensor import CommandSensor

    monkeypatch.setattr("arasid.service.wyoming.command_sensor.STANDS_S", 3)
    with closing(Publisher(broker.url, [COMMAND], "test")) as publisher:
        sensor = CommandSensor(publisher)
        assert sensor.show(replace(SILENCE, decision="speaker", speaker="ann"))
        broker.process.kill()
        assert not sensor.show(SILENCE)
        eventually(lambda: sensor.show(SILENCE), 10)
    with closing(Publisher(broker.url, [COMMAND], "test")) as publisher:
        assert CommandSensor(publisher).show(SILENCE)  # a broker that is not running shows no name


@pytest.mark.slow
def test_in_front_of_a_real_whisper(family, broker, start):
    whisper, port = provided("ARASID_WHISPER", "wyoming-faster-whisper"), free_port()
    model = "--stt-library", "transformers", "--model", "openai/whisper-tiny", "--beam-size", 1, "--language", "en"
    uri = f"tcp://127.0.0.1:{port}"
    process = start(
        whisper / "bin/wyoming-faster-whisper",
        *model,
        "--uri",
        uri,
        "--data-dir",
        whisper / "models",
        env={"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(whisper / "models")},
    )
    eventually(lambda: accepts(port) or process.poll() is not None, 300)
    assert process.poll() is None, "".join(process.errors.queue)
    messages = broker.subscriber().messages
    with proxy_to(port, family, "--mqtt", broker.url) as server:
        for events in ([Describe().event()], command(said_by("ann"))):
            assert (through := replies(server.wyoming, events)) == replies(port, events)
        assert len(through[-1].data["text"].split()) > 8
        assert next_event(messages)["speaker"] == "ann"
