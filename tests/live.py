"""What the tests of `listen` and `serve` share."""

import json
import os
import queue
import re
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import paho.mqtt.client as mqtt
from helpers import BIN, READERS, eventually, free_port, program, reader

from arasid.naming.answers import Answer
from arasid.util.arrays import RATE

SILENCE = Answer("-", 0, 0, 5, "no_speech", None, {}, None, "builtin")


def speech(*names, seconds=5):
    return np.concatenate([reader(READERS[name], 1, seconds) if name else np.zeros(seconds * RATE) for name in names])


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def listening_to(home):
    """At the guest rate of a single question, so that one window of each member is enough."""
    return "--home", home.path, "--guest-rate", 0.03


def until(items, wanted):
    """Everything up to and including the first item that is wanted."""
    seen, deadline = [], time.monotonic() + 90
    while not seen or not wanted(seen[-1]):
        seen.append(items.get(timeout=max(0, deadline - time.monotonic())))
    return seen


def feed(listener, audio):
    listener.stdin.write(pcm(audio))
    listener.stdin.flush()


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """A broker on loopback. `start` is the fixture of that name."""

    def __init__(self, start, folder, settings="allow_anonymous true"):
        self._start, self.port, self.process, self._clients = start, free_port(), None, []
        self.url, self._conf = f"mqtt://127.0.0.1:{self.port}", folder / f"{self.port}.conf"
        user = "user root\n" * (os.geteuid() == 0)
        self._conf.write_text(f"{user}listener {self.port} 127.0.0.1\n{settings}\n")

    def restart(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = self._start(program("mosquitto"), "-c", self._conf)
        eventually(lambda: accepts(self.port))
        return self

    def subscriber(self, *login):
        """A client whose `.messages` gets each topic and payload, across restarts."""
        client, subscribed = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), queue.Queue()
        client.messages = queue.Queue()
        if login:
            client.username_pw_set(*login)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.put(True)
        client.on_message = lambda _, __, message: client.messages.put((message.topic, message.payload.decode()))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self._clients.append(client)
        subscribed.get(timeout=30)
        return client

    def close(self):
        for client in self._clients:
            client.disconnect()


class HomeAssistant:
    """Follows a discovered sensor as Home Assistant does. `shown` is each state that it has had while available."""

    def __init__(self, broker):
        self._broker, self._sensor, self._value, self.online, self.shown = broker, {}, None, False, []
        self._client = broker.subscriber()
        self._client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.on_message = self._received
        self._client.subscribe("#")  # again, for what the broker retains

    def _received(self, client, _, message):
        if message.topic.endswith("/config"):
            self._sensor = json.loads(message.payload)
        elif message.topic == "lamp/state" and message.payload == b"answer":
            client.publish("lamp/set", "on")
        elif message.topic in (self._sensor.get("availability_topic"), self._sensor.get("state_topic")):
            if message.topic == self._sensor["state_topic"]:
                event = json.loads(message.payload)
                self._value = event["speaker"] or event["decision"]
            else:
                self.online = message.payload == b"online"
            if self.online and self._value:
                self.shown.append(self._value)

    @property
    def state(self):
        return self._value if self.online else "unavailable"

    @contextmanager
    def busy(self):
        """Other devices send it about 25 messages a second, and it answers a third of them."""
        lamp, done, chance = self._broker.subscriber(), threading.Event(), np.random.default_rng(0)

        def chatter():
            while not done.wait(chance.uniform(0.01, 0.07)):
                lamp.publish("lamp/state", "answer" if chance.random() < 1 / 3 else "on")

        threading.Thread(target=chatter, daemon=True).start()
        try:
            yield
        finally:
            done.set()


@contextmanager
def link_to(broker):
    """A relay at `.url`. When bytes for the broker hold `.stall_at`, they wait until `.resume` is set."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(4096):
                if link.stall_at and link.stall_at in data and source is link.ends[-1][0]:
                    link.stall_at = None
                    link.stalled.set()
                    link.resume.wait()
                sink.sendall(data)

    def relay():
        with suppress(OSError):
            while True:
                link.ends.append(ends := (server.accept()[0], socket.create_connection(("127.0.0.1", broker.port))))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        link = SimpleNamespace(ends=[], stall_at=None, stalled=threading.Event(), resume=threading.Event())
        link.url = f"mqtt://127.0.0.1:{server.getsockname()[1]}"
        threading.Thread(target=relay, daemon=True).start()
        yield link


@contextmanager
def serving(home, *options, env=None):
    """`arasid serve` on free ports of loopback, which are `.http` and `.wyoming`. It must end cleanly."""
    command = map(str, (BIN / "arasid", "serve", "--home", home.path, "--port", 0, *options))
    with (
        tempfile.NamedTemporaryFile() as errors,
        subprocess.Popen(command, stderr=errors, env=os.environ | (env or {})) as server,
    ):
        try:
            server.home, server.said = home, Path(errors.name).read_text
            eventually(lambda: "HTTP on" in server.said() or server.poll() is not None)
            ports = dict(re.findall(r"(tcp|http)://127.0.0.1:(\d+)", server.said()))
            assert ports, server.said()
            server.http, server.wyoming = int(ports["http"]), int(ports.get("tcp", 0))
            yield server
            server.terminate()
            assert server.wait(30) == 0
            assert "Traceback" not in server.said(), server.said()
        finally:
            server.kill()
