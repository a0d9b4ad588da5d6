"""`arasid serve` over HTTP: a real server process on loopback."""

import http.client
import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import READERS, eventually, free_port, m4a, reader, snapshot, wav
from live import serving, speech

from arasid import ArasidError, Home
from arasid.audio.files import encode_audio
from arasid.naming.pipeline import Offline
from arasid.service.api.guard import is_loopback, token_for
from arasid.service.api.web import MOST_IN_FLIGHT, MOST_MIB, MOST_SECONDS, web_service
from arasid.service.endpoints import Endpoint
from arasid.service.serving import ServeSettings, serve
from arasid.service.wyoming.proxy import TextOptions
from arasid.util.arrays import RATE

TOKEN = "0123456789abcdef"


def ask(server, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.http, timeout=90)) as connection:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        reply = connection.getresponse()
        return reply.status, json.load(reply)


@pytest.fixture(scope="module")
def server(family, tmp_path_factory):
    home = Home(shutil.copytree(family.path, tmp_path_factory.mktemp("served") / "home"))
    with serving(home) as running:
        yield running


def test_a_request_gets_the_answers_of_its_file_and_leaves_nothing(server, tmp_path):
    before, path = snapshot(server.home.path), m4a(tmp_path / "a.m4a", speech("ann", None, "bo").astype(np.float32))
    for query, options in (("", {}), ("?whole=true&guest_rate=0.2", {"whole": True, "guest_rate": 0.2})):
        expected = [answer.as_dict() | {"file": "the recording"} for answer in server.home.identify(path, **options)]
        status, answers = ask(server, f"/identify{query}", path.read_bytes())
        assert (status, answers) == (200, [own | {"scores": pytest.approx(own["scores"], abs=0.3)} for own in expected])
    clip = encode_audio(speech("ann", seconds=8))
    assert [ask(server, f"/verify?name={name}", clip)[1]["match"] for name in ("ann", "bo")] == [True, False]
    assert snapshot(server.home.path) == before


def test_eight_clients_at_once_each_get_their_own_answer(server):
    clips = [encode_audio(reader(number, 1, 2, start)) for number in READERS.values() for start in (0, 3)]
    alone = [ask(server, "/identify?whole=true", clip) for clip in clips]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda clip: ask(server, "/identify?whole=true", clip), clips)) == alone
    assert len({json.dumps(reply) for reply in alone}) == 8


def test_changes_to_the_home_are_picked_up(server):
    clip = encode_audio(speech("guest", seconds=8))
    server.home.enroll("dee", reader(READERS["guest"], 0, 30))
    assert ask(server, "/identify?whole=true", clip)[1][0]["speaker"] == "dee"
    assert [member["name"] for member in ask(server, "/members")[1]] == ["ann", "bo", "cy", "dee"]
    server.home.remove("dee")
    assert list(ask(server, "/identify?whole=true", clip)[1][0]["scores"]) == ["ann", "bo", "cy"]


def test_the_description_matches_what_is_served(server):
    paths, clip = ask(server, "/openapi.json")[1]["paths"], encode_audio(speech("ann", seconds=2))
    assert list(paths) == ["/identify", "/verify", "/members", "/health"]
    for path, methods in paths.items():
        ((method, operation),) = methods.items()
        query = "&".join(f"{own['name']}=ann" for own in operation.get("parameters", []) if own["required"])
        status, reply = ask(server, f"{path}?{query}", clip if method == "post" else None)
        schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
        schema, reply = (schema["items"], reply[0]) if schema["type"] == "array" else (schema, reply)
        assert schema["properties"].keys() - {"warnings"} == set(schema["required"]) == reply.keys()


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/identify", b"", 400, "empty"),
        ("/identify", b"dear diary" * 99, 400, "not audio"),
        ("/identify", np.zeros(3), 400, "holds only"),
        ("/identify?whole=perhaps", np.zeros(RATE), 400, "whole"),
        ("/identify?hole=true", np.zeros(RATE), 400, "hole"),
        ("/identify?guest_rate=nan", np.zeros(RATE), 400, "rate"),
        ("/verify", np.zeros(RATE), 400, "name"),
        ("/verify?name=zed", np.zeros(RATE), 400, "not enrolled"),
        ("/enroll", b"", 404, "Not Found"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rubbish_is_refused_with_the_reason(server, path, body, status, reason):
    found, reply = ask(server, path, body if isinstance(body, bytes) else encode_audio(body))
    assert found == status
    assert reason in reply["detail"]


def test_size_and_duration_have_limits(server, tmp_path):
    assert ask(server, "/identify", b"", Content_Length=str((MOST_MIB << 20) + 1))[0] == 413
    assert ask(server, "/identify", (bytes(1 << 20) for _ in range(MOST_MIB + 1)))[0] == 413
    small = wav(tmp_path / "long.flac", np.zeros((4000 * (MOST_SECONDS // 2 + 1), 2), np.int16), 4000).read_bytes()
    assert ask(server, "/identify", small)[0] == 413
    assert ask(server, "/identify", b"--x", Content_Type="multipart/form-data; boundary=x")[0] == 415


def test_too_many_at_once_are_refused_and_clients_that_leave_free_their_places(server):
    with ExitStack() as stack:
        for _ in range(MOST_IN_FLIGHT):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.http)))
            client.sendall(b"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nRIFF")
        eventually(lambda: ask(server, "/identify", b"")[0] == 503, 20)
        assert ask(server, "/health")[0] == 200
    eventually(lambda: ask(server, "/identify", b"")[0] == 400, 20)


def test_a_client_is_told_that_its_file_was_cut_short_and_the_log_is_not(server):
    cut = encode_audio(speech("ann", seconds=8))[: 10 * RATE]
    for answer in (*ask(server, "/identify", cut)[1], ask(server, "/verify?name=ann", cut)[1]):
        (warning,) = answer["warnings"]
        assert "cut short at 5.0 s" in warning
    assert "cut short" not in server.said()


def post(port, path, body, claimed=None):
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    client.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {claimed or len(body)}\r\n\r\n".encode()
    )
    client.sendall(body)
    return client


@contextmanager
def in_process(home):
    """The service on a thread, so that a test can watch its home and shorten its waits. Yields the port."""
    from arasid.service.api.http_server import HttpServer

    with Endpoint("127.0.0.1", 0).bind() as listener:
        server = HttpServer(web_service(home, "", None))
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join(30)


def test_a_connection_that_asks_for_nothing_is_closed_even_if_it_drips(family, monkeypatch):
    monkeypatch.setattr("arasid.service.api.http_server.IDLE_S", 0.5)
    head = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
    unread_body = b"POST /nowhere HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"
    with in_process(family) as port, post(port, "/identify", b"", claimed=1) as uploading:
        with socket.create_connection(("127.0.0.1", port), timeout=30) as silent:
            assert silent.recv(9) == b""
        for start in (head, head + b"\r\n" + head, unread_body):
            with socket.create_connection(("127.0.0.1", port)) as client, pytest.raises(ConnectionError):
                client.sendall(start)
                for _ in range(300):
                    client.sendall(b"x")
                    time.sleep(0.1)
        uploading.sendall(b"x")  # a request that has begun is not idle
        assert uploading.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize("path", ["/identify", "/identify?whole=true", "/verify?name=ann"])
def test_work_ends_when_its_client_leaves(family, monkeypatch, path):
    monkeypatch.setattr("arasid.service.api.web.MOST_WORKERS", 1)
    push, pushes, carry_on = Offline.push, [], threading.Event()

    def held(recording, block):
        pushes.append(len(block))
        carry_on.wait(30)
        return push(recording, block)

    monkeypatch.setattr(Offline, "push", held)
    with in_process(family) as port:
        clients = [post(port, path, encode_audio(speech("ann", seconds=20))) for _ in range(3)]
        eventually(lambda: pushes)
        for client in clients:
            client.shutdown(socket.SHUT_WR)
            with client:
                assert client.recv(9) == b""
        here = SimpleNamespace(http=port)
        assert ask(here, "/health")[0] == 200
        carry_on.set()
        assert ask(here, path, encode_audio(speech("ann", seconds=2)))[0] == 200
    assert pushes == [5 * RATE, 2 * RATE]


def test_a_stalled_upload_is_refused_at_sigterm_without_a_traceback(family):
    with ExitStack() as stack:
        with serving(family) as server:
            client = stack.enter_context(post(server.http, "/identify", b"RIFF", claimed=99))
            assert ask(server, "/health")[0] == 200
        assert client.recv(12) == b"HTTP/1.1 503"


def test_a_web_page_cannot_use_it(server):
    for headers in (
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Host": f"example.com:{server.http}"},
        {"Host": "127.0.0.1.example.com"},
    ):
        assert ask(server, "/members", **headers)[0] == ask(server, "/identify", b"x", **headers)[0] == 403
    for headers in ({"Host": "localhost"}, {"Host": f"[::1]:{server.http}"}, {"Sec_Fetch_Site": "none"}):
        assert ask(server, "/members", **headers)[0] == 200


def test_any_address_but_loopback_needs_a_token(monkeypatch):
    monkeypatch.delenv("ARASID_TOKEN", raising=False)
    assert all(map(is_loopback, ("127.0.0.1", "127.8.8.8", "::1", "localhost")))
    for host in ("0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example.com"):
        with pytest.raises(ArasidError, match="set ARASID_TOKEN"):
            token_for(host)
    monkeypatch.setenv("ARASID_TOKEN", "short")
    with pytest.raises(ArasidError, match="16 or more"):
        token_for("127.0.0.1")
    monkeypatch.setenv("ARASID_TOKEN", TOKEN)
    assert token_for("192.0.2.1") == TOKEN


def test_a_token_is_asked_of_every_request_and_an_empty_home_is_unhealthy(tmp_path):
    with serving(Home(tmp_path / "empty"), env={"ARASID_TOKEN": TOKEN}) as server:
        for given in ("", "Bearer", f"Bearer {TOKEN}x", "Bearer é"):
            assert ask(server, "/members", Authorization=given)[0] == 401
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "pi.example.com"}
        assert ask(server, "/members", **bearer) == (200, [])
        assert ask(server, "/members", Origin="https://example.com", **bearer)[0] == 403
        for status, reply in (ask(server, "/health", **bearer), ask(server, "/identify", b"x", **bearer)):
            assert status == 503
            assert "nobody is enrolled" in reply["detail"]


def test_a_port_in_use_is_said_plainly(server):
    with pytest.raises(ArasidError, match=f"127.0.0.1:{server.http}: Address already in use$"):
        Endpoint("127.0.0.1", server.http).bind()


def test_a_signal_just_before_the_server_takes_over_ends_it(family):
    ports, stop = (Endpoint("127.0.0.1", port) for port in (0, 0, free_port())), threading.Event()
    settings = ServeSettings(*ports, None, TextOptions(name_in_text=True), None)
    arguments = family, settings, stop, lambda said: "Wyoming" in said and stop.set()
    (thread := threading.Thread(target=serve, args=arguments, daemon=True)).start()
    thread.join(60)
    assert stop.is_set() and not thread.is_alive()
