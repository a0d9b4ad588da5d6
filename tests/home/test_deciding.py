"""The built-in model on real speech from another day, through the command line and `Home`."""

import csv
import io
import os
import shutil

import numpy as np
import pytest
import soxr
from helpers import READERS, json_lines, m4a, reader, run, wav

from arasid import ArasidError, Home
from arasid.audio.files import read_audio
from arasid.cli.main import main
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import random_room
from arasid.util.arrays import RATE, seeded


def later(name, seconds=5, start=0):
    return reader(READERS[name], 1, seconds, start)


def whole(home, path, **options):
    (answer,) = home.identify(path, whole=True, **options)
    return answer


@pytest.fixture
def home(family, tmp_path):
    return Home(shutil.copytree(family.path, tmp_path / "home"))


@pytest.fixture
def cli(capsys):
    def call(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return call


def unfinished(path):
    """As a recorder leaves a WAV when its power is cut."""
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(4) + content[8:40] + bytes(4) + content[44:])
    return path


FORMS = {
    "unfinished": lambda p, x: unfinished(wav(p / "a.wav", x)),
    "float on a 16-bit scale": lambda p, x: wav(p / "a.wav", 32768 * x, subtype="FLOAT"),
    "plain": lambda p, x: wav(p / "a.wav", x),
    "48k stereo 24 bit": lambda p, x: wav(
        p / "a.flac", np.column_stack([soxr.resample(x, RATE, 48_000)] * 2), 48_000, "PCM_24"
    ),
    "44.1k float": lambda p, x: wav(p / "a.wav", soxr.resample(x, RATE, 44_100), 44_100, "FLOAT"),
    "mp3": lambda p, x: wav(p / "a.mp3", soxr.resample(x, RATE, 44_100), 44_100),
    "ogg": lambda p, x: wav(p / "a.ogg", x),
    "m4a": lambda p, x: m4a(p / "a.m4a", x),
    "dead left channel": lambda p, x: wav(p / "a.wav", np.column_stack([0 * x, x])),
    "hissing left channel": lambda p, x: wav(p / "a.wav", np.column_stack([seeded(0).normal(0, 0.1, len(x)), x])),
    "opposite phase": lambda p, x: wav(p / "a.wav", np.column_stack([x, -x])),
    "30 dB quieter": lambda p, x: wav(p / "a.wav", x / 31.6),
    "offset": lambda p, x: wav(p / "a.wav", x / 2 + 0.2),
    "padded with silence": lambda p, x: wav(p / "a.wav", np.pad(x, 8 * RATE)),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_clip_in_any_form_gets_the_same_name(family, tmp_path, form):
    assert whole(family, FORMS[form](tmp_path, later("bo"))).speaker == "bo"


@pytest.mark.parametrize("name", READERS)
def test_a_missing_top_band_never_gives_a_wrong_name(family, tmp_path, name):
    for start in (0, 5, 10):
        clip = wav(tmp_path / "a.wav", soxr.resample(later(name, 5, start), RATE, 8000), 8000)
        assert whole(family, clip).speaker in (name, None)


def test_a_member_is_named_across_a_noisy_room(family, corpus, tmp_path):
    room = read_audio(corpus / "rooms/train/craft_coffee_shop/craft_coffee_shop_afar.flac")
    heard = add_noise(reverberate(later("bo", 8), room), machine_noise(seeded(0), 8 * RATE), 15)
    assert whole(family, wav(tmp_path / "a.wav", heard)).speaker == "bo"


def test_a_guest_is_unknown_and_scores_do_not_depend_on_the_others(home, tmp_path):
    clip = wav(tmp_path / "a.wav", later("guest"))
    among_three = whole(home, clip)
    home.remove("bo")
    home.remove("cy")
    alone = whole(home, clip)
    assert (among_three.decision, alone.decision, set(among_three.scores)) == (
        "unknown",
        "unknown",
        {"ann", "bo", "cy"},
    )
    assert alone.scores["ann"] == pytest.approx(among_three.scores["ann"], abs=2e-4)


def test_one_person_and_one_file_give_the_shape_that_many_do(family, cli, tmp_path):
    cli("enroll", "bo", clip := wav(tmp_path / "a.wav", later("bo")))
    (one,), many = (
        json_lines(cli("identify", "--whole", "--json", *more).out)
        for more in ([clip], [clip, clip, "--home", family.path])
    )
    assert [(key, type(value)) for key, value in one.items()] == [(key, type(value)) for key, value in many[0].items()]
    assert list(one["scores"]) == ["bo"]


def test_two_at_once_are_overlap_or_undecided(family, tmp_path):
    for start in (0, 5, 10):
        answer = whole(family, wav(tmp_path / "a.wav", add_noise(later("ann", 5, start), later("bo", 5, start), 0) / 2))
        assert answer.decision in ("overlap", "undecided")
        assert len(answer.scores) == 3


def test_verify_has_an_exit_status_for_each_outcome(family, cli, tmp_path):
    clip, silence, place = (
        wav(tmp_path / "a.wav", later("bo")),
        wav(tmp_path / "s.wav", np.zeros(RATE)),
        ("--home", family.path),
    )
    assert cli("verify", "bo", clip, *place).out.startswith("match")
    assert cli("verify", "ann", clip, *place, status=1).out.startswith("no match")
    assert "not enrolled" in cli("verify", "zed", clip, *place, status=2).err
    assert "nobody is enrolled" in cli("verify", "bo", clip, status=2).err
    assert "nothing to judge" in cli("verify", "bo", silence, *place, status=3).out
    assert "0.03 is 3%" in cli("verify", "bo", clip, "--guest-rate", 5, *place, status=2).err


def test_bad_files_are_reported_and_the_rest_are_done(family, tmp_path):
    (tmp_path / "text.wav").write_text("words")
    (tmp_path / "empty.wav").touch()
    wav(tmp_path / "nothing.wav", np.zeros(0))
    wav(tmp_path / "vast.wav", 1e30 * later("bo"), subtype="FLOAT")
    bad = ["vast.wav", "text.wav", "empty.wav", "nothing.wav", "absent.wav", "touch ran |"]
    good = [wav(tmp_path / "a.wav", later("bo")), wav(tmp_path / "s.wav", np.zeros(RATE))]
    done = run("arasid", "identify", *bad, "--whole", *good, "--json", "--home", family.path, status=2, cwd=tmp_path)
    spoken, silent = json_lines(done.stdout)
    assert list(spoken) == [
        "file",
        "channel",
        "start",
        "end",
        "decision",
        "speaker",
        "voice",
        "confidence",
        "scores",
        "threshold",
        "model",
    ]
    assert (spoken["speaker"], spoken["end"], silent["decision"], silent["scores"]) == ("bo", 5, "no_speech", {})
    assert all(f"error: {name}: " in done.stderr for name in bad)
    assert not (tmp_path / "ran").exists()


def test_turns_are_cut_at_pauses_and_at_changes_with_no_pause(family, cli, tmp_path):
    script = [("ann", 7), ("bo", 8), (None, 38), ("guest", 6), (None, 0.7), ("bo", 9)]
    parts = [later(name, s, 2 * n) if name else np.zeros(round(s * RATE)) for n, (name, s) in enumerate(script)]
    parts = [part / (part.std() or 1) for part in parts]
    audio = np.concatenate(parts)
    path = wav(tmp_path / "talk 1.wav", add_noise(audio, machine_noise(seeded(1), len(audio)), 30) / 30)
    truth = np.repeat([name or "" for name, _ in script], [round(10 * s) for _, s in script])
    printed = cli("identify", path, "--rttm", "--plot", tmp_path / "t.png", "--home", family.path)
    rows = [line.split() for line in printed.out.splitlines()]
    said = np.full(len(truth), "", object)
    for row in rows:
        said[round(10 * float(row[3])) : round(10 * (float(row[3]) + float(row[4])))] = row[7].partition("-")[0]
    spoken = truth != ""
    assert {(len(row), row[1]) for row in rows} == {(10, "talk%201")}
    assert (said == truth)[spoken].mean() > 0.75
    assert (np.isin(said, list(family.list())) & (said != truth))[spoken].mean() < 0.03
    assert (said[~spoken] != "").mean() < 0.05
    assert "talk time" in printed.err
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert whole(family, path).end == pytest.approx(68.7)


def test_channels_are_one_scene_unless_they_are_separate_rooms(family, tmp_path):
    rooms = wav(tmp_path / "a.wav", np.column_stack([later("ann"), later("bo"), np.zeros(5 * RATE)]))
    answers = family.identify(rooms, whole=True, per_channel=True)
    assert [(a.channel, a.label) for a in answers] == [(0, "ann"), (1, "bo"), (2, "no_speech")]
    microphones = np.column_stack([reverberate(later("bo"), random_room(seeded(1), 0.5, metres)) for metres in (3, 1)])
    assert whole(family, wav(tmp_path / "b.wav", microphones)).speaker == "bo"


def test_rttm_gives_a_scene_one_channel_and_each_file_its_own_id(family, cli, tmp_path):
    right_only = wav(tmp_path / "a.wav", np.column_stack([np.zeros(5 * RATE), later("bo")]))
    command = ["identify", "--home", family.path, "--whole", "--rttm", right_only]
    assert [cli(*command, *more).out.split()[2] for more in ([], ["--per-channel"])] == ["1", "2"]
    assert "share an RTTM file id" in cli(*command, wav(tmp_path / "day2/a.wav", later("ann")), status=2).err


def test_odd_names_stay_text_and_stay_apart(corpus, cli, tmp_path):
    names, place = ["Zoe\u0308", "Mary Ann", "../x", "=1+1", "ANN", "ann"], ("--home", tmp_path / "deep/home")
    for name in names:
        cli(
            "enroll",
            name,
            wav(tmp_path / "e.wav", reader(READERS["bo" if name == "=1+1" else "ann"], 0, 12)),
            "--force",
            *place,
        )
    assert {row["name"] for row in json_lines(cli("list", "--json", *place).out)} == {"Zoë", *names[1:]}
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["home"]
    header, row = csv.reader(
        io.StringIO(cli("identify", wav(tmp_path / "a.wav", later("bo")), "--whole", "--csv", *place).out)
    )
    assert row[header.index("speaker")] == "'=1+1"
    assert not any(cell.startswith("=") for cell in header + row)
    assert "control character" in cli("enroll", "a\nb", tmp_path / "e.wav", *place, status=2).err


def test_slips_on_the_command_line_are_named(family, cli, tmp_path):
    clip = wav(tmp_path / "a.wav", later("bo"))
    assert "name comes first" in cli("enroll", clip, clip, status=2).err
    assert "a home is a folder" in cli("list", "--home", clip, status=2).err
    latin = clip.rename(tmp_path / os.fsdecode(b"caf\xe9.wav"))
    cli("identify", latin, "--json", "--plot", tmp_path / "t.svg", "--home", family.path)
    assert "caf?.wav" in (tmp_path / "t.svg").read_text()


def test_poor_enrolments_are_reported(home):
    guest = reader(READERS["guest"], 0, 30)
    assert home.enroll("dee", guest).warnings == ()
    home.remove("dee")
    cases = {
        "clipped": np.clip(8 * guest / np.abs(guest).max(), -1, 1),
        "reverberant": reverberate(guest, random_room(seeded(0), 1.0, 4)),
        "matches bo": later("bo", 25),
        "work much better": np.pad(guest[: 8 * RATE], (0, RATE)),
    }
    for expected, samples in cases.items():
        assert expected in " ".join(home.enroll("dee", samples, replace=True, force=True).warnings)


def test_convert_rebuilds_everyone_from_the_stored_audio(home, family, tmp_path):
    clip = wav(tmp_path / "a.wav", later("bo"))
    with pytest.raises(ArasidError, match="arasid convert"):
        home.enroll("dee", later("guest", 10), preset="paper")
    home.convert("paper")
    answer = whole(home, clip)
    assert answer.model.startswith("paper-")
    assert max(answer.scores, key=answer.scores.get) == "bo"
    home.convert("builtin")
    assert whole(home, clip) == whole(family, clip)


def test_room_estimates_the_reverberation_time(corpus, cli, tmp_path):
    for rt60 in (0.4, 1.1):
        clip = wav(tmp_path / "a.wav", reverberate(later("bo", 15), random_room(seeded(3), rt60, 3)))
        assert float(cli("room", clip).out.split()[1]) == pytest.approx(rt60, abs=0.2)
    assert "1 s is needed" in cli("room", wav(tmp_path / "s.wav", np.zeros(RATE)), status=2).err
