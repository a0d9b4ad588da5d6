"""What the tests of `listen` and `serve` share."""

import os
import queue
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import paho.mqtt.client as mqtt
from helpers import BIN, READERS, eventually, free_port, program, reader

from arasid.arrays import RATE
from arasid.conversation.answers import Answer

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
        self._conf.write_text(f"{user}max_queued_messages 0\nlistener {self.port} 127.0.0.1\n{settings}\n")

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
