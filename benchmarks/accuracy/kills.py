"""Kills `enroll`, `remove`, `convert` and `calibrate` part of the way through, and looks for anything lost.

Half of the kills come after a random share of the command's processor time. Writing takes little of that, so the other
half come just before a random one of its writes, moves and deletions. After each, the home must hold just the
recordings and the model that it had or that the command would have left, pass `check`, and give the same again once
`home.json` has been deleted and repaired. The voices are synthetic and the models are toys, since only the files
matter.
"""

import argparse
import hashlib
import io
import itertools
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import soundfile

from arasid import ArasidError, Home
from arasid.audio.synthetic import SyntheticVoice
from arasid.cli.main import main as arasid
from arasid.util.arrays import RATE, seeded
from benchmarks.common.scenes import ROOT

MODELS = ROOT / "tests/stored/0.1.0/models"
WRITING_EVENTS = {"os.chmod", "os.mkdir", "os.remove", "os.rename", "os.rmdir"}


def record(path, voice, take):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, SyntheticVoice.named(voice).speak(4, take), RATE)
    return path


def prepare(folder):
    """A calibrated home of two, and the ways to call each command on it."""
    home = Home(folder / "original")
    home.enroll("ann", record(folder / "ann.wav", 1, 0), record(folder / "ann2.wav", 1, 1), model=MODELS / "builtin")
    home.enroll("bo", record(folder / "bo.wav", 2, 0))
    for take, room in enumerate(("kitchen", "lounge"), 5):
        for name, voice in (("ann", 1), ("visitor", 4)):
            record(folder / room / name / "1.wav", voice, take)
    home.calibrate(folder / "kitchen")
    home.household()
    cy, bo = record(folder / "cy.wav", 3, 0), record(folder / "bo2.wav", 2, 1)
    return home.path, {
        "enroll": [["cy", cy], ["bo", bo], ["bo", bo, "--replace"]],
        "remove": [["ann"], ["ann", "--take", home.people()[0].takes[0].id]],
        "convert": [["--model", MODELS / "ivector"]],
        "calibrate": [[folder / "lounge"], ["--reset"]],
    }


def contents(path):
    """What a home lists, by the sound of each take, and the model. It must hold no other audio."""
    store = Home(path).store
    manifest = store.read()
    sounds = {file.stem: hashlib.sha256(soundfile.read(file)[0]).digest() for file in path.glob("audio/*.wav")}
    takes = sorted((entry.name, entry.role, sounds.pop(take_id, b"")) for take_id, entry in manifest.entries.items())
    return takes, sounds, manifest.model_source


def call(words, home):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        if arasid([*map(str, words), "--home", str(home)]):
            sys.exit(errors.getvalue())


def forked(words, home, *, seconds=0.0, operations=None):
    """Runs the command in a copy of this process, which has its imports. It dies at either limit, if one is given.

    Returns whether it was killed, its processor time, and the number of its file operations.
    """
    reading, writing = os.pipe()
    if not (child := os.fork()):
        counter = itertools.count()

        def count(event, arguments):
            writes = event in WRITING_EVENTS or (event == "open" and arguments[2] & os.O_CREAT)
            if writes and next(counter) == operations:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(count)
            signal.setitimer(signal.ITIMER_PROF, seconds)  # unhandled, its signal is as sudden as SIGKILL
            call(words, home)
            os.write(writing, str(next(counter)).encode())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    _, status, usage = os.wait4(child, 0)
    with os.fdopen(reading) as pipe:
        done = int(pipe.read() or 0)
    if not os.WIFSIGNALED(status) and status:
        sys.exit(f"arasid {words[0]} failed, unkilled")
    return os.WIFSIGNALED(status), usage.ru_utime + usage.ru_stime, done


def outcome(home, before, after):
    interrupted = (home / ".committed").exists()
    try:
        found, problems = contents(home), Home(home).check().problems
        (home / "home.json").unlink()
        problems += Home(home).check(repair=True).problems
        if problems or found not in (before, after) or contents(home) != found:
            return "LOST"
    except (ArasidError, OSError):
        return "LOST"
    return "as before" if found == before else "finished by the next command" if interrupted else "done"


def kill_often(words, original, home, kills, rng):
    def fresh():
        shutil.rmtree(home, ignore_errors=True)
        return shutil.copytree(original, home)

    call(words, fresh())
    before, after, outcomes = contents(original), contents(home), Counter()
    _, seconds, operations = forked(words, fresh())
    while (made := outcomes.total()) < kills:
        limit = {"operations": rng.integers(operations)} if made % 2 else {"seconds": rng.uniform(1e-4, seconds)}
        if forked(words, fresh(), **limit)[0]:
            outcomes[outcome(home, before, after)] += 1
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000, help="shared equally among the four commands (1000)")
    kills, rng, lost = parser.parse_args().kills, seeded("kills"), 0
    with tempfile.TemporaryDirectory() as scratch:
        original, commands = prepare(Path(scratch))
        for name, forms in commands.items():
            outcomes = Counter({"LOST": 0})
            for number, form in enumerate(forms):
                share = len(range(number, kills // len(commands), len(forms)))
                outcomes.update(kill_often([name, *form], original, Path(scratch, "killed"), share, rng))
            lost += outcomes["LOST"]
            counts = (f"{kind} {count}" for kind, count in sorted(outcomes.items()))
            print(f"{name:10} {outcomes.total()} kills:", ", ".join(counts), flush=True)
    sys.exit(f"{lost} kills left a home that was not whole" if lost else 0)


if __name__ == "__main__":
    main()
