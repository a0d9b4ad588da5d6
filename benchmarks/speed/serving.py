"""Times `arasid serve`, held to one core, against its peers in the same run: a process for each file, a call within one
process, and a speech-to-text server without the proxy. Then checks eight clients at once, and memory. Linux only."""

import http.client
import json
import os
import re
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import read_event, write_event

from arasid import Home
from arasid.audio.files import encode_audio
from arasid.util.arrays import RATE
from benchmarks.common.scenes import ARASID, chapters, parser, readers
from benchmarks.common.timing import Stopwatch, cost, seconds

ROUNDS = 24


class Transcriber(socketserver.StreamRequestHandler):
    """Stands for a speech-to-text server that takes `server.delay` seconds."""

    disable_nagle_algorithm = True

    def handle(self):
        while (event := read_event(self.rfile)) and not AudioStop.is_type(event.type):
            pass
        time.sleep(self.server.delay)
        write_event(Transcript("turn on the light").event(), self.wfile)


def started(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
    stack.callback(process.terminate)
    return process


def mosquitto(stack, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "m.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_dest stderr\n")
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    log = started(stack, program, "-c", folder / "m.conf", stderr=subprocess.PIPE, text=True).stderr
    next(line for line in log if "running" in line)
    return f"mqtt://127.0.0.1:{port}"


def identify(port, clip):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/identify?whole=true", clip)
        reply = connection.getresponse()
        assert reply.status == 200, reply.read()
        return json.load(reply)


def command_wait(port, samples):
    """Seconds from the end of a command's audio to its transcript."""
    audio = (samples * 32767).astype("<i2").tobytes()
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rwb") as file:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        write_event(AudioStart(RATE, 2, 1).event(), file)
        for at in range(0, len(audio), 2048):
            write_event(AudioChunk(RATE, 2, 1, audio[at : at + 2048]).event(), file)
        time.sleep(0.1)  # a person speaks far more slowly than that was sent
        with Stopwatch() as wait:
            write_event(AudioStop().event(), file)
            assert Transcript.is_type(read_event(file).type)
        return wait.seconds


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def report(what, server, waits):
    before = processor_seconds(server)
    times = 1000 * np.array(list(waits))
    used = 1000 * (processor_seconds(server) - before) / len(times)
    print(f"{what}: median {np.median(times):.1f} ms, worst {times.max():.1f} ms; the server's processor {used:.1f} ms")
    return np.median(times)


def main():
    options = parser(__doc__)
    options.add_argument("--preset", default="builtin")
    options.add_argument("--model", help="as for `arasid enroll`")
    options.add_argument("--requests", type=int, default=10_000, help="of 1 s each, for the memory figure")
    arguments = options.parse_args()
    people = [chapters(folder) for folder in readers(arguments.corpus)[0][:4]]
    tests = [own[1][RATE * at : RATE * (at + 3)] for at in range(1, 1 + ROUNDS // 4) for own in people]
    clips = [encode_audio(samples) for samples in tests]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home = Home(folder / "home")
        for number, own in enumerate(people):
            home.enroll(f"member {number}", own[0][: 15 * RATE], preset=arguments.preset, model=arguments.model)
        stt = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Transcriber))
        threading.Thread(target=stt.serve_forever, daemon=True).start()
        stack.callback(stt.shutdown)
        proxying = "--wyoming", "tcp://127.0.0.1:0", "--stt", f"tcp://127.0.0.1:{stt.server_address[1]}"
        serve = ARASID, "serve", "--home", home.path, "--port", 0, *proxying, "--mqtt", mosquitto(stack, folder)
        server = started(
            stack, "taskset", "-c", max(os.sched_getaffinity(0)), *serve, stderr=subprocess.PIPE, text=True
        )
        wyoming, port = (int(server.stderr.readline().rpartition(":")[2]) for _ in range(2))

        waits = (seconds(identify, port, clip) for clip in clips)
        request = report("a 3 s clip over HTTP", server, waits)
        (folder / "a.wav").write_bytes(clips[0])
        once = [ARASID, "identify", "--whole", "--home", home.path, folder / "a.wav"]
        process = 1000 * cost(*once).processor
        whole = partial(home.identify, whole=True)
        call = 1000 * np.median([seconds(whole, own, clock=time.process_time) for own in tests])
        print(f"  peers' processor time: a process {process:.0f} ms ({process / request:.0f} x), a call {call:.1f} ms")

        for stt.delay in (0, 0.3):
            what = f"a 3 s command, transcribed in {stt.delay} s"
            direct = report(what, server, (command_wait(stt.server_address[1], own) for own in tests))
            proxied = report("  through the proxy, with MQTT", server, (command_wait(wyoming, own) for own in tests))
            print(f"  added: {proxied - direct:.1f} ms")

        alone = [identify(port, clip) for clip in clips]
        with ThreadPoolExecutor(8) as pool:
            together = pool.map(partial(identify, port), clips)
            same = sum(one == other for one, other in zip(alone, together, strict=True))
        print(f"eight clients at once: {same} of {len(clips)} answers are those of the clip alone")

        short = [encode_audio(samples[:RATE]) for samples in tests]
        for done in range(1, arguments.requests + 1):
            identify(port, short[done % len(short)])
            if done % max(1, arguments.requests // 5) == 0 or done == 100:
                print(f"after {done} requests: {megabytes(server):.1f} MB", flush=True)


if __name__ == "__main__":
    main()
