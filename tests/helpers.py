import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

from arasid.audio.files import audio_files, read_audio
from arasid.audio.synthetic import SyntheticVoice
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.util.arrays import RATE, seeded

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent
READERS = {"ann": "2412", "bo": "174", "cy": "1462", "guest": "2428"}


def need(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    need(shutil.which(name), f"needs {name}")
    return shutil.which(name)


def provided(variable, what):
    need(os.environ.get(variable), f"needs {what}; set {variable} (see .ci/run)")
    return Path(os.environ[variable])


def environment(changes=None):
    return os.environ | {"ARASID_ENV": str(BIN.parent), "PATH": f"{BIN}:{os.environ['PATH']}"} | (changes or {})


def run(*command, status=0, env=None, **options):
    options = {"cwd": ROOT, "text": True, "timeout": 1500} | options
    done = subprocess.run(list(map(str, command)), capture_output=True, env=environment(env), **options)
    assert "Traceback" not in str(done.stderr), done.stderr
    assert done.returncode == status, done.stderr[-1500:]
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@cache
def voice(name, seconds, take=0):
    return SyntheticVoice.named(name).speak(seconds, take)


@cache
def _chapter(number, chapter):
    folders = sorted((SHARED / "corpus/LibriSpeech/dev-clean" / number).iterdir())
    return np.concatenate([read_audio(path) for path in audio_files(folders[chapter])])


def reader(number, chapter, seconds, start=0):
    """Real speech. Chapter 0 enrols; chapter 1 is another day."""
    return _chapter(number, chapter)[round(start * RATE) : round((start + seconds) * RATE)]


def until_mended(reason):
    """Marks a test of what the product ought to do and does not. Once it passes it fails, so that the mark goes."""
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


SPLITS_BO = "the diariser hears bo's first ten seconds as two people"


def own_voice(name, seconds, start=0):
    """From another day than the enrolment."""
    return reader(READERS[name], 1, seconds, start)


def dinner_across_a_room(*names):
    """Nine seconds for each reader in turn, of which the last is silent, in a measured room with a fan."""
    room = read_audio(audio_files(SHARED / "corpus/rooms/far")[0])
    talk = reverberate(np.concatenate([np.pad(reader(READERS[name], 1, 8), (0, RATE)) for name in names]), room)
    return add_noise(talk, machine_noise(seeded(0), len(talk)), 25) / 2


def wav(path, samples, rate=RATE, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)
    return path


def m4a(path, samples):
    with av.open(str(path), "w") as container:
        track = container.add_stream("aac", rate=44_100, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(samples, RATE, 44_100)[None], "fltp", "mono")
        frame.sample_rate = 44_100
        container.mux(track.encode(frame) + track.encode(None))
    return path


def tables(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_scp", ".scp")).write_bytes(text.encode())
    return folder


def voices_dir(folder, speakers, takes, seconds=3, first_take=0):
    """A data directory of synthetic voices."""
    names = [(f"s{s}-{t}", s, t) for s in speakers for t in range(first_take, first_take + takes)]
    paths = {name: wav(folder.parent / "audio" / f"{name}.wav", voice(s, seconds, t)) for name, s, t in names}
    return tables(
        folder,
        utt2spk="".join(f"{name} s{s}\n" for name, s, _ in sorted(names)),
        wav_scp="".join(f"{name} {path}\n" for name, path in sorted(paths.items())),
    )


TOY = {
    "ubm": "--num-gauss=16",
    "bank": "--wet-dry-mix=0.4\n--decay-factor=0.6\n--diffusion=0.2,0.6\n--rt60=0.5\n--distance=2",
    "test_rooms": "--num-responses=2",
    "rt_rooms": "--rt60=0.39,0.87,1.41\n--num-responses=1",
    "overlap": "--num-examples=128\n--num-epochs=1",
    "rt_estimator": "--num-examples=200",
    "ivector": "--ivector-dim=10\n--num-iters=2",
    "conditions": "--num-gauss=8\n--ivector-dim=10",
}


def toy_inputs(folder):
    """Writes a small conf/, and libri/, a LibriSpeech of synthetic voices."""
    shutil.copytree(ROOT / "conf", folder / "conf")
    for name, lines in TOY.items():
        with (folder / f"conf/{name}.conf").open("a") as file:
            file.write(lines)
    for number in range(16):
        for chapter, take in ((1, 0), (1, 1), (1, 2), (1, 3), (2, 4)):
            part = "dev-clean" if number < 4 else "train-clean-100"
            wav(folder / f"libri/{part}/{number}/{chapter}/{number}-{chapter}-{take}.flac", voice(number, 4.5, take))
    return folder


def figure(results, keys, metric):
    return float(
        re.search(
            rf"^%{metric} ([\d.]+) (?:\[ \d+ / \d+ \] )?{re.escape(keys)}(?: minDCF\S+ Cllr\S+)?(?: ci95\S+)?$",
            results,
            re.M,
        )[1]
    )


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
