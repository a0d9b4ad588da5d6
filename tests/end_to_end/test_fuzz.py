"""Each parser of ours, on good text that has been damaged: it gives a result or an `ArasidError`, and nothing else."""

import io
import json
import re
import shutil
from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest
import soundfile
from helpers import ROOT, run, tables, voice
from hypothesis import example, given, settings
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.audio.files import read_channels
from arasid.formats.labels import Label, read_labels
from arasid.frontend.settings import FrontEnd
from arasid.models.ivector import ExtractorSettings
from arasid.models.ubm_training import UbmSettings
from arasid.recipe.data import tools, trials
from arasid.recipe.data.archives import read_archive, read_entry
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.data.microphones import read_microphones
from arasid.recipe.data.room_sets import read_rooms
from arasid.recipe.data.sources import Copy
from arasid.recipe.engine.runner import bare_word, parse_request
from arasid.recipe.engine.slurm import sbatch_command
from arasid.recipe.steps.make_copies import CopySettings
from arasid.recipe.steps.make_rooms import RoomSettings
from arasid.rooms.banks import Bank
from arasid.service.mqtt.broker import Address
from arasid.storage import folders
from arasid.study.transcripts import read_transcript, with_names
from arasid.systems.model import Model
from arasid.systems.shipped import SHIPPED

many = settings(max_examples=4 * settings.default.max_examples)
JUNK = st.sampled_from(
    [
        *" \t\n\r\0\"'\\,;:=#|[]{}-+.%/~@é\u00b2\u0663\u2028",
        "",
        "nan",
        "inf",
        "-1",
        "0",
        "1e999",
        "9" * 30,
        "9" * 5000,
        "null",
    ]
)


@st.composite
def damaged(draw, text):
    words = re.findall(r"[\w.]+|.", text, re.S)
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, len(words)))
        words[place : place + draw(st.integers(0, 2))] = [draw(JUNK)]
    return "".join(words)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def scores_and(path):
    return trials.join_scores(path, tables(path.parent, key="a b target\na c nontarget\n") / "key")


FILES = {
    "conf": (lambda path: read_conf(path, Bank), "--kind=plate # why\n--wet-dry-mix=0.2,0.3\n--pre-delay=0\n"),
    "trials": (lambda path: trials.read_trials(path).targets, "a b target\n1 x/1.wav x/2.wav\n"),
    "scores": (scores_and, "a b 1.5\na c -2\n"),
    "rttm": (read_labels, "SPEAKER f 1 0.5 2 <NA> <NA> ann <NA> <NA>\n"),
    "audacity": (read_labels, "0.5\t2,5\tann\n\\\t100\t200\n"),
    "srt labels": (read_labels, "1\n00:00:00,500 --> 00:00:02,500\nann\n\n2\n00:00:03,000 --> 00:00:04,000\nbo\n"),
    "rolling captions": (
        lambda path: with_names(read_transcript(path), [Label(0, 2, "ann"), Label(2, 4, "bo")]),
        "WEBVTT\n\n00:00.000 --> 00:02.000\n<v bo>a<00:01.000> b\n\n00:02.000 --> 00:04.000\na b\n<v Di>c</v>\n",
    ),
    "tokens": (
        lambda path: with_names(read_transcript(path), [Label(0, 2, "ann")]),
        '{"transcription":[{"offsets":{"from":0,"to":9},"tokens":[{"text":"a","offsets":{"from":0,"to":9}}]}]}',
    ),
    "microphones": (read_microphones, 'mic;distance (cm)\n1;"50"\n2;1,5 m\n'),
    "slurm": (lambda path: sbatch_command(path, {"mem": "1G"}), "command sbatch\noption mem=* --mem=$0\ndefault a=1\n"),
    "rooms.txt": (lambda path: read_rooms(path.parent), "0.wav 3m 0.5 0.51\n"),
    "text archive": (lambda path: list(read_archive(path, 2)), "a  [\n 1 2\n 3 4 ]\nb  [\n 5 6 ]\n"),
}


@pytest.mark.parametrize("kind", FILES)
@many
@given(st.data())
def test_damaged_files(folder, kind, data):
    read, text = FILES[kind]
    (folder / kind).write_bytes(data.draw(damaged(text)).encode())
    with suppress(ArasidError):
        read(folder / kind)


TEXTS = {
    "runner": (lambda text: parse_request(text.split(" ")), "--mem 4G --max-jobs-run 2 JOB=1:3 log.JOB echo JOB"),
    "copy": (Copy.parse, Copy("a.wav", 0, 1, 0, "r.wav", "", 20, "seed").command()),
    "mqtt": (Address.parse, "mqtts://me@host.local:8883/house/dining"),
    "opts": (lambda text: read_conf(ROOT / "conf/ubm.conf", UbmSettings, text), "--num-gauss=8 '--relevance=4'"),
}


@pytest.mark.parametrize("kind", TEXTS)
@many
@given(st.data())
def test_damaged_arguments(kind, data):
    read, text = TEXTS[kind]
    with suppress(ArasidError):
        read(data.draw(damaged(text)))


@many
@given(damaged(":2[0:1,0:1]"))
def test_damaged_offsets_and_ranges(folder, ending):
    tables(folder, small="a  [\n 1 2\n 3 4 ]\n")
    with suppress(ArasidError):
        assert read_entry("a", f"{folder}/small{ending}".rstrip("|"), 2).size <= 4


@pytest.mark.parametrize("kind", [FrontEnd, Bank, UbmSettings, ExtractorSettings, RoomSettings, CopySettings])
@given(st.data())
def test_any_value_of_any_option(folder, kind, data):
    name = data.draw(st.sampled_from([field.name for field in fields(kind)]))
    tables(folder, conf=f"--{name}={data.draw(damaged('0.5,2'))}")
    with suppress(ArasidError):
        assert isinstance(read_conf(folder / "conf", kind), kind)


DIRECTORY = {
    "utt2spk": "a-1 a\nb-1 b\n",
    "spk2utt": "a a-1\nb b-1\n",
    "wav_scp": "r my file.wav\n",
    "segments": "a-1 r 0 1.5\nb-1 r 1.5 -1 1\n",
    "utt2dur": "a-1 1.5\nb-1 2\n",
}


@many
@given(st.sampled_from(sorted(DIRECTORY)), st.data())
def test_damaged_data_directories(folder, name, data):
    directory = tables(folder / "data", **DIRECTORY | {name: data.draw(damaged(DIRECTORY[name]))})
    for tool in (read_data_dir, tools.validate_data_dir, tools.fix_data_dir):
        with suppress(ArasidError):
            tool(directory)


@many
@given(damaged("a b\nc d\ne f\n") | damaged("a b target\nc d imp\n") | damaged("1 a b\n0 c d\n"))
def test_trials_read_by_blocks_equal_trials_read_by_lines(folder, text):
    def read(text):
        with suppress(ArasidError):
            found = trials.read_trials(tables(folder, pairs=text) / "pairs")
            return [(found.pair(row), label) for row, label in enumerate(found.labels)]

    assert read(text) == read(text.replace("\n", "\n\n"))  # blank lines rule out the quick way


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8))
def test_a_bare_word_reaches_bash_as_it_was(text):
    assert bare_word(text).split() == [bare_word(text)]
    assert run("bash", "-c", f"printf %s {bare_word(text)}", text=False).stdout.decode() == text


@pytest.mark.parametrize("form", ["WAV", "FLAC", "OGG", "MP3"])
@example(20, b"\0", 0)  # a WAV whose codec does not exist
@given(st.integers(0, 80), st.binary(min_size=1, max_size=4), st.integers(0, 3000))
def test_damaged_audio(form, place, junk, cut):
    soundfile.write(buffer := io.BytesIO(), voice(1, 0.5), 16_000, format=form)
    content = buffer.getvalue()
    with suppress(ArasidError):
        assert np.isfinite(read_channels(content[:place] + junk + content[place + len(junk) : -cut or None], "a")).all()


@pytest.fixture(scope="module")
def stored(folder):
    Home(folder / "home").enroll("ann", voice(1, 5))
    return (folder / "home/home.json").read_text()


@given(st.data())
def test_a_damaged_manifest(folder, stored, data):
    (folder / "home/home.json").write_text(data.draw(damaged(json.dumps(json.loads(stored)))))
    with suppress(ArasidError, OSError):
        Home(folder / "home").identify(voice(1, 1), whole=True)


@given(st.data())
def test_a_damaged_model_description(folder, data):
    shutil.copytree(SHIPPED / "paper", folder / "model", dirs_exist_ok=True)
    text = json.dumps(json.loads((folder / "model/model.json").read_text()))
    (folder / "model/model.json").write_text(data.draw(damaged(text)))
    with suppress(ArasidError):
        assert isinstance(folders.load(folder / "model", Model), Model)
