"""`arasid serve --wyoming`: a real server process, and the library's own client, all on loopback."""

import asyncio
import json
import queue
import signal
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from zlib import crc32

import pytest
from helpers import READERS, eventually, free_port, provided, reader
from live import SILENCE, accepts, pcm, serving, speech, until
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe

from arasid import ArasidError
from arasid.arrays import RATE
from arasid.service.endpoints import Endpoint
from arasid.service.proxy import READ_S, TextOptions
from arasid.service.serving import ServeSettings

INFO = Event("info", {"asr": [{"name": "checksum"}], "a later key": "é"})


class Checksummer(socketserver.StreamRequestHandler):
    """Stands for a speech-to-text server. Its text is the checksum of the audio that it got."""

    def handle(self):
        audio, language = b"", None
        while event := read_event(self.rfile):
            audio += event.payload or b""
            language = (event.data or {}).get("language", language)
            if event.type == "describe":
                write_event(INFO, self.wfile)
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
    assert replies(proxy.wyoming, command(said_by("cy"), "hasty")[:-1])[-1].data["text"].startswith("[cy] ")


def test_commands_that_share_a_connection_each_get_their_own_speaker(proxy):
    with socket.create_connection(("127.0.0.1", proxy.wyoming), timeout=60) as client, client.makefile("rwb") as file:
        for event in command(said_by("ann")) + command(said_by("guest")) + command(said_by("cy"))[2:]:
            write_event(event, file)
        assert [read_event(file).data["text"][:4] for _ in range(3)] == ["[ann", "", "[cy]"]


def test_the_text_goes_through_when_identification_fails(proxy):
    assert text(proxy, b"1234", rate=3) == f"[unknown] {crc32(b'1234')}"
    assert "a rate of 3 Hz" in proxy.said()


def test_eight_clients_at_once_each_get_their_own_speaker_and_text(proxy):
    clips = [(name, pcm(reader(READERS[name], 1, 8 + n / 10))) for name in ("ann", "cy") for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda clip: text(proxy, clip[1]), clips))
    assert texts == [f"[{name}] {crc32(audio)}" for name, audio in clips]


def test_a_client_that_leaves_half_way_or_talks_rubbish_troubles_nobody(proxy, upstream):
    with socket.create_connection(("127.0.0.1", proxy.wyoming)) as client, client.makefile("wb") as file:
        for event in command(said_by("cy"))[:5]:
            write_event(event, file)
        file.write(b'{"type": "audio-chunk", "payload_length": 99}\ncut')
    eventually(lambda: upstream.abandoned.get(timeout=30) == said_by("cy")[: 3 * 2048])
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
        for name, label in (("ann", "ann"), ("guest", "unknown"), ("cy", "cy"), (None, "no_speech")):
            assert text(server, said_by(name)) == f" {crc32(said_by(name))}"
            for _ in range(5):
                subscriber.loop(0)
            event = json.loads(subscriber.messages.queue[-1][1])
            assert (event["speaker"] or event["decision"]) == label

        ends = sorted(pool.map(lambda name: text(server, said_by(name)) and time.monotonic(), ("ann", "cy")))
        assert ends[1] - ends[0] > READ_S / 2

        # A broker that cannot take the speaker holds the transcript back, but not for ever.
        broker.process.send_signal(signal.SIGSTOP)
        assert text(server, said_by("ann"))
        assert "went ahead of its speaker" in server.said()
        broker.process.kill()
        assert text(server, said_by("cy"))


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
