"""Times every command, `Home` method and request, under each model, on small and large inputs of real speech.

Each time is a median by the wall clock, with all cores. In brackets is its ratio to a peer timed in the same run: the
number of float32 products of two 1000 x 1000 matrices that one core would do meanwhile.
"""

import http.client
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cached_property, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from arasid import Home
from arasid.home.enrolment.adding import MOST_MEMBERS
from benchmarks.common.conditions import RATE, READERS, Acoustics, load, save, sound_files, subfolders, talkers
from benchmarks.common.long_talk import write_long_talk
from benchmarks.common.scenes import ARASID, parser
from benchmarks.common.timing import cost, product_seconds, race, seconds
from benchmarks.speed.event_logs import write_year

PRESETS = "neural", "builtin", "paper"
PARSE_ONLY = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
ENOUGH_S = 4


class Inputs:
    """Files that are made once, when a row first wants them."""

    def __init__(self, corpus, folder):
        self.corpus, self.folder, self.acoustics = corpus, folder, Acoustics(corpus)
        self.people = list(talkers(corpus / READERS).values())

    def made(self, name, make):
        if not (path := self.folder / name).exists():
            make(partial := path.with_name(f"partial-{name}"))
            partial.rename(path)
        return path

    def audio(self, name, samples):
        return self.made(name, lambda path: save(path, samples))

    def heard(self, samples, position=0):
        return self.acoustics.add_noise(self.acoustics.reverberate(samples, 2, position), 20)

    def enrolment(self, person):
        return self.audio(f"p{person}.wav", self.people[person].enrolment)

    def talk(self, hours, talking=1):
        return self.made(f"talk{hours:g}.wav", lambda path: write_long_talk(path, self.corpus, hours, 5, talking))

    @cached_property
    def window(self):
        return self.audio("window.wav", self.heard(self.people[0].test[: 5 * RATE]))

    @cached_property
    def channels(self):
        """A minute in each of eight, with talkers of their own."""
        sides = [self.heard(np.resize(own.test, 60 * RATE), n) for n, own in enumerate(self.people[:8])]
        return self.audio("channels.wav", np.column_stack(sides))

    @cached_property
    def microphones(self):
        """One minute of talk, as eight microphones in a room hear it."""
        talk = np.concatenate([own.test[: 10 * RATE] for own in self.people[:6]])
        return self.audio("microphones.wav", np.column_stack([self.heard(talk, n) for n in range(8)]))

    @cached_property
    def short_files(self):
        def make(folder):
            starts = range(0, 30 * RATE, RATE)
            clips = (
                own.test[at : at + 3 * RATE] for at in starts for own in self.people if len(own.test) > at + 3 * RATE
            )
            for number, clip in enumerate(islice(cycle(clips), 1000)):
                save(folder / f"{number}.wav", self.heard(clip))

        return sound_files(self.made("short", make))

    @cached_property
    def crowd(self):
        """Background readers: 10 s to enrol from, and the same across a room to calibrate on."""

        def make(folder):
            readers = (own for part in ("train-clean-100", "dev-other") for own in self.corpus.glob(f"*/{part}/*/"))
            speech = (load(*sound_files(subfolders(own)[0])[:2])[: 10 * RATE] for own in sorted(readers))
            for number, own in enumerate(islice((own for own in speech if len(own) > 7 * RATE), MOST_MEMBERS)):
                save(folder / f"close/p{number}.wav", own)
                save(folder / f"room/p{number}/far.wav", self.heard(own))

        return self.made("crowd", make)

    @cached_property
    def crowded_home(self):
        def make(path):
            home = Home(path)
            for take in sound_files(self.crowd / "close"):
                home.enroll(take.stem, take, preset="builtin", force=True)

        return self.made("crowded", make)

    @cached_property
    def room(self):
        """Four members and a guest, 36 s each."""

        def make(folder):
            for number, own in enumerate(self.people[:5]):
                save(folder / f"p{number}/far.wav", self.heard(np.resize(own.test, 36 * RATE)))

        return self.made("room", make)

    @cached_property
    def year(self):
        return self.made("year", lambda folder: (folder.mkdir(), write_year(folder / "events.jsonl"))) / "events.jsonl"


def arasid(*words, **options):
    return cost(ARASID, *words, statuses=(0, 1), **options).wall


def piped(path, *words):
    with path.open("rb") as file:
        return arasid("listen", "-", "--no-log", *words, stdin=file)


def copy_of(home):
    """For work that changes it."""
    shutil.rmtree(copy := home.with_name("copy"), ignore_errors=True)
    return shutil.copytree(home, copy)


def family(inputs, choice, size=4):
    def make(path):
        for person in range(size):
            Home(path).enroll(f"p{person}", inputs.enrolment(person), **choice)

    Home(path := inputs.made(f"{choice['preset']}{size}", make)).household()  # refills a cache that an edit outdated
    return path


def options_for(choice):
    return [f"--{name}={value}" for name, value in choice.items() if value]


def small(inputs, choice):
    home, alone, window = family(inputs, choice), family(inputs, choice, 1), inputs.window
    tuned, talk, at_home = choice["preset"] != "paper", inputs.talk(0.05), f"--home={home}"
    yield "`--help`", lambda: arasid("--help")
    yield "`list`", lambda: arasid("list", at_home)
    yield "`check`", lambda: arasid("check", at_home)
    yield "`remove`", lambda: arasid("remove", "p1", "--home", copy_of(home))
    yield "`room`, 5 s", lambda: arasid("room", window)
    yield "`enroll`, a minute", lambda: arasid("enroll", "p4", inputs.enrolment(4), "--home", copy_of(home))
    yield "`identify`, 5 s", lambda: arasid("identify", window, at_home)
    yield "the same, one member", lambda: arasid("identify", window, "--home", alone)
    yield "`verify`, 5 s", lambda: arasid("verify", "p0", window, at_home)
    yield "`identify`, 3 minutes", lambda: arasid("identify", talk, at_home)
    yield "`voices`, 3 minutes", lambda: arasid("voices", talk, at_home)
    yield "`listen -`, 3 minutes", lambda: piped(talk, at_home)
    yield "`calibrate`, 3 minutes", tuned and (lambda: arasid("calibrate", inputs.room, "--home", copy_of(home)))


def large(inputs, choice):
    at_home = f"--home={family(inputs, choice)}"
    yield "`identify`, a minute from eight microphones", lambda: arasid("identify", inputs.microphones, at_home)
    yield "`listen - --per-channel`, a minute of eight rooms", lambda: piped(inputs.channels, "--per-channel", at_home)
    yield "`identify --whole`, 1000 files of 3 s", lambda: arasid("identify", *inputs.short_files, "--whole", at_home)


def long(inputs, choice):
    at_home = f"--home={family(inputs, choice)}"
    yield "`identify`, 8 hours, a quarter of it talk", lambda: arasid("identify", inputs.talk(8, 0.25), at_home)


def full(inputs, choice):
    home, window, tuned = inputs.folder / "full", inputs.window, choice["preset"] != "paper"
    at_home = f"--home={home}"

    def convert():
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(inputs.crowded_home, home, ignore=shutil.ignore_patterns("cache"))
        return arasid("convert", *options_for(choice), at_home)

    again = "enroll", "p0", inputs.crowd / "close/p0.wav", "--replace", "--force"
    yield "`convert`, 200 members of 10 s", convert
    yield "`list`, 200", lambda: arasid("list", at_home)
    yield "`check`, 200", lambda: arasid("check", at_home)
    yield "`enroll`, 10 s, among 200", lambda: arasid(*again, at_home)
    yield "`identify`, 5 s, 200", lambda: arasid("identify", window, at_home)
    yield "`identify`, 3 minutes, 200", lambda: arasid("identify", inputs.talk(0.05), at_home)
    yield "`Home.identify`, 5 s, 200", partial(seconds, Home(home).identify, window)
    yield "`calibrate`, 10 s of each of 200", tuned and (lambda: arasid("calibrate", inputs.crowd / "room", at_home))


def methods(inputs, choice):
    home, window, talk = Home(family(inputs, choice)), load(inputs.window), load(inputs.talk(0.05))
    home.identify(window)

    def pushed():
        stream = home.stream()
        for block in np.split(talk, len(talk) // (RATE // 50)):
            stream.push(block)
        stream.close()

    yield "`Home.people`", partial(seconds, home.people)
    yield "`Home.room`, 5 s", partial(seconds, home.room, window)
    yield "`Home.identify`, 5 s", partial(seconds, home.identify, window)
    yield "`Home.verify`, 5 s", partial(seconds, home.verify, "p0", window)
    yield "`Home.stream`, 3 minutes in pushes of 20 ms", partial(seconds, pushed)


def requests(inputs, choice):
    command = [ARASID, "serve", "--port=0", f"--home={family(inputs, choice)}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:

        def ask(path, file=None):
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("POST" if file else "GET", path, file and file.read_bytes())
                assert (reply := connection.getresponse()).status == 200 and reply.read()

        try:
            port = int(server.stderr.readline().rpartition(":")[2])
            yield "`GET /health`", partial(seconds, ask, "/health")
            yield "`GET /members`", partial(seconds, ask, "/members")
            yield "`POST /identify`, 5 s", partial(seconds, ask, "/identify", inputs.window)
            yield "`POST /verify`, 5 s", partial(seconds, ask, "/verify?name=p0", inputs.window)
            yield "`POST /identify`, 3 minutes", partial(seconds, ask, "/identify", inputs.talk(0.05))
        finally:
            server.terminate()


def logs(inputs, choice):
    """No model takes part."""
    home = family(inputs, choice)

    def withdraw():
        shutil.copy(inputs.year, copy := copy_of(home))
        return arasid("remove", "Ann", "--logs", "--home", copy)

    yield "`json.loads` alone, a year of events", lambda: cost(sys.executable, "-c", PARSE_ONLY, inputs.year).wall
    for by in ("day", "hour"):
        yield f"`report --by {by}`, a year", partial(arasid, "report", inputs.year, "--by", by, "--csv", "--home", home)
    yield "`remove --logs`, a year", withdraw


PARTS = {part.__name__: part for part in (small, methods, requests, large, long, full, logs)}


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    options.add_argument("--model", help="CAM++ as an ONNX file, where it cannot be fetched")
    options.add_argument("--work", type=Path, help="keeps the inputs for another run")
    arguments, peer = options.parse_args(), product_seconds()
    print(f"one product takes {1000 * peer:.1f} ms\n\n| work | {' | '.join(arguments.presets)} |")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.work or Path(scratch)).mkdir(parents=True, exist_ok=True)
        inputs = Inputs(arguments.corpus, folder)
        for part in arguments.parts:
            rows = {}
            for preset in arguments.presets[: 1 if part == "logs" else None]:
                choice = {"preset": preset, "model": arguments.model if preset == "neural" else None}
                for name, work in PARTS[part](inputs, choice):
                    taken = work and race(work, enough=ENOUGH_S)[0]
                    rows.setdefault(name, []).append(f"{taken:.3g} s ({taken / peer:.3g})" if work else "")
            for name, cells in rows.items():
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
