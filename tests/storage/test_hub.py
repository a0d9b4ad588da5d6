"""The default model's download, against a hub of our own on loopback."""

import hashlib
import json
import shutil
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from helpers import READERS, ROOT, dinner_across_a_room, free_port, json_lines, provided, reader, run, voice, wav

from arasid import ArasidError, Home
from arasid.audio.files import read_audio
from arasid.home import presets
from arasid.home.presets import CAMPPLUS
from arasid.util.arrays import RATE

OTHER_NETWORK = ROOT / "tests/stored/0.1.0/random.onnx"
COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.path, str(self.headers).lower()))
        hub.answering.wait()
        time.sleep(hub.delay)
        if self.path.count("/moved") < hub.redirects:
            self.send_response(307)
            self.send_header("Location", f"/moved{self.path}")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return b""
        listing = json.dumps({"id": "lab/voices", "sha": COMMIT, "siblings": [{"rfilename": n} for n in hub.files]})
        content = listing.encode() if self.path.startswith("/api/") else hub.files.get(self.path.rpartition("/")[2])
        self.send_response(403 if content is None else 200)
        self.send_header("X-Repo-Commit", CAMPPLUS.revision if CAMPPLUS.revision in self.path else COMMIT)
        self.send_header("ETag", f'"{len(content or b""):064d}"')
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.requests, server.answering = {}, [], threading.Event()
    server.delay = server.redirects = 0
    server.answering.set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub cache"))
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    yield server
    server.answering.set()
    server.shutdown()


@pytest.fixture
def enroll(tmp_path):
    return lambda *options, **more: run(
        "arasid", "enroll", "ann", wav(tmp_path / "a.wav", voice(1, 4)), *options, **more
    )


@pytest.mark.parametrize("trouble", ["refuses", "is silent", "is down", "gives another network", "gives rubbish"])
def test_without_campplus_the_home_takes_builtin_and_says_how_to_convert(hub, enroll, monkeypatch, tmp_path, trouble):
    if trouble == "is silent":
        hub.answering.clear()
    elif trouble == "is down":
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    elif trouble != "refuses":
        hub.files[CAMPPLUS.name] = b"<html>" if trouble == "gives rubbish" else OTHER_NETWORK.read_bytes()
    said = enroll("--home", tmp_path / "my home", timeout=60).stderr
    (line,) = [line for line in said.splitlines() if "built-in" in line]
    assert f"arasid convert --preset neural --home '{tmp_path}/my home'" in line
    assert Home(tmp_path / "my home").store.read().preset == "builtin"
    assert not list(tmp_path.glob("hub cache/**/*.onnx"))


def test_a_hub_that_is_slow_at_every_step_is_waited_for(hub):
    hub.files[CAMPPLUS.name], hub.delay, hub.redirects = b"a network", 1.4, 1
    script = "from arasid.home.presets import CAMPPLUS, hub; print(hub.fetch(CAMPPLUS).read_text())"
    assert run(sys.executable, "-c", script).stdout == "a network\n"
    assert len(hub.requests) * hub.delay > 4


@pytest.mark.parametrize(
    ("variable", "scheme", "options"),
    [("ALL_PROXY", "socks5", ()), ("https_proxy", "socks", ()), ("all_proxy", "socks5h", ("--model", "lab/voices"))],
)
def test_a_socks_proxy_that_is_in_the_way_is_named_without_its_password(hub, enroll, variable, scheme, options):
    proxy = {variable: f"{scheme}://me:hunter2@127.0.0.1:{free_port()}"}
    said = enroll("--preset", "neural", *options, env=proxy, status=2).stderr
    assert "SOCKS proxy" in said and variable.upper() in said and "hunter2" not in said
    assert hub.requests == []


def test_the_published_file_is_campplus_whatever_it_embeds_and_however_it_came(tmp_path, monkeypatch):
    def publish(content):
        (cached := tmp_path / "cached.onnx").write_bytes(content)
        monkeypatch.setattr(presets, "CAMPPLUS_SHA256", hashlib.sha256(content).hexdigest())
        monkeypatch.setattr(presets.hub, "fetch", lambda file: cached if file == CAMPPLUS else tmp_path / "none")
        return cached

    assert presets.choose(None, OTHER_NETWORK).model().self_scaled
    cached = publish(OTHER_NETWORK.read_bytes())
    for number, model in enumerate((None, cached)):
        Home(tmp_path / f"home{number}").enroll("ann", voice(1, 4), model=model)
        household = Home(tmp_path / f"home{number}").household()
        assert household.model_name.startswith("neural") and household.model.calibration
    publish(b"what this machine cannot run")
    with pytest.raises(ArasidError, match="cannot get CAM") as refusal:
        presets.choose("neural", None)
    assert cached.exists() and "another network" not in str(refusal.value)


def test_only_a_first_enrolment_that_wants_a_network_asks_and_it_sends_just_the_files_name(hub, enroll):
    assert "cannot get CAM++" in enroll("--preset", "neural", status=2).stderr
    assert not Home().path.exists()
    assert {path for path, _ in hub.requests} == {f"/{CAMPPLUS.repository}/resolve/{CAMPPLUS.revision}/{CAMPPLUS.name}"}
    assert not any(word in headers for _, headers in hub.requests for word in ("secret", "torch", "agent/"))
    hub.requests.clear()
    enroll("--preset", "builtin")
    enroll()
    assert hub.requests == []


def test_a_named_repository_is_listed_before_anything_is_fetched_and_read_at_one_commit(hub, enroll):
    hub.files = dict.fromkeys(("a.onnx", "b.onnx"), OTHER_NETWORK.read_bytes())
    assert "several .onnx files" in enroll("--preset", "neural", "--model", "lab/voices", status=2).stderr
    assert not [path for path, _ in hub.requests if "/resolve/" in path]
    enroll("--preset", "neural", "--model", "lab/voices@v1:b.onnx")
    paths = [path for path, _ in hub.requests if "lab/voices" in path]
    assert any(path.startswith("/api/models/lab/voices/revision/v1") for path in paths)
    assert {path for path in paths if "/resolve/" in path} == {f"/lab/voices/resolve/{COMMIT}/b.onnx"}


WATCH_IMPORT = """
import os, sys
sys.addaudithook(lambda event, arguments: event == "import" and arguments[0] == "onnxruntime"
                 and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
from arasid.cli.main import main
main(sys.argv[1:])
"""


def test_onnxruntimes_telemetry_is_off_before_it_is_imported(tmp_path):
    command = ["enroll", "ann", wav(tmp_path / "a.wav", voice(1, 4)), "--model", OTHER_NETWORK]
    user = {"ORT_DISABLE_TELEMETRY": "0", "HOME": str(tmp_path / "user"), "XDG_CACHE_HOME": ""}
    assert run(sys.executable, "-c", WATCH_IMPORT, *command, env=user).stdout.split()[:1] == ["1"]
    assert not list(tmp_path.glob("user/**/*icrosoft*"))


@pytest.mark.slow
def test_a_first_enrolment_fetches_campplus_which_then_names_members_across_a_room_offline(hub, corpus, tmp_path):
    hub.files[CAMPPLUS.name] = provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file").read_bytes()
    first, second = (
        run("arasid", "enroll", n, wav(tmp_path / "e.wav", reader(READERS[n], 0, 30))) for n in ("ann", "bo")
    )
    assert "fetching the CAM++ speaker network (28 MB)" in first.stderr
    assert "CAM++" not in second.stderr
    hub.requests.clear()
    shutil.rmtree(tmp_path / "hub cache")
    dinner = wav(tmp_path / "dinner.wav", dinner_across_a_room("ann", "guest", "bo"))
    answers = json_lines(run("arasid", "identify", dinner, "--json").stdout)
    for number, expected in enumerate(("ann", None, "bo")):
        own = [answer for answer in answers if (answer["start"] + answer["end"]) // 18 == number]
        assert {answer["speaker"] for answer in own} - {None} == {expected} - {None}
        assert sum(answer["end"] - answer["start"] for answer in own if answer["speaker"] == expected) > 5
    assert answers[0]["model"].startswith("neural-")
    assert hub.requests == []


def test_a_local_network_goes_on_without_a_segmentation_network_that_is_damaged(hub, enroll, tmp_path):
    hub.files["model.onnx"] = b"<html>"
    said = enroll("--model", OTHER_NETWORK).stderr
    assert "fetching pyannote's segmentation network (6 MB)" in said
    assert "our own detector" in said
    assert Home().household().segmentation is None
    assert not list(tmp_path.glob("hub cache/**/*.onnx"))


@pytest.mark.slow
def test_convert_fetches_the_segmentation_network_and_a_bark_that_passed_for_speech_is_then_none(hub, corpus, tmp_path):
    """The shipped detector is not misled by the first four dogs, but is by the last."""
    network = provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")
    enrolment = wav(tmp_path / "e.wav", reader(READERS["ann"], 0, 20))
    run("arasid", "enroll", "ann", enrolment, "--model", network, env={"HF_HUB_OFFLINE": "1"})
    assert hub.requests == []
    dogs = [*sorted(corpus.glob("noise/train/dog_bark*"))[:4], corpus / "noise/train/dog_bark_2-117271-a.flac"]
    barks = np.concatenate([read_audio(path) for path in dogs])
    audio = np.concatenate([reader(READERS["ann"], 1, 8), reader(READERS["guest"], 1, 8), np.zeros(RATE), barks / 4])

    def seconds_of_barking(until=np.inf):
        return sum(answer.end - answer.start for answer in Home().identify(audio) if 17 < answer.start < until)

    assert seconds_of_barking(until=37) < 1 < seconds_of_barking() and not Home().household().segmentation
    hub.files["model.onnx"] = provided("ARASID_SEGMENTATION", "pyannote's segmentation network").read_bytes()
    run("arasid", "convert")
    shutil.rmtree(tmp_path / "hub cache")
    assert seconds_of_barking() < 1 and Home().household().segmentation
    stream = Home().stream()
    for answers in (Home().identify(audio), stream.push(audio) + stream.close()):
        first, second = ([answer for answer in answers if start < answer.end < start + 8] for start in (0.5, 9))
        assert ({answer.voice for answer in first}, first[-1].speaker) == ({1}, "ann")
        assert {answer.label for answer in second} == {"guest-2"}
    Home().convert("builtin")
    assert not list(Home().path.glob("networks/*"))
