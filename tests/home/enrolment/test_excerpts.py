"""Enrolling from recordings that exist, and handing corrections back."""

import csv
import json
import re
import shlex
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import soxr
from helpers import READERS, ROOT, json_lines, own_voice, reader, run, wav
from scipy.ndimage import binary_closing

from arasid import ArasidError, Home
from arasid.audio.files import audio_files, read_audio
from arasid.formats.labels import read_labels
from arasid.home import excerpts
from arasid.home.enrolment.one_voice import Bars, sift
from arasid.home.enrolment.phrases import Phrase, grouped, seconds_of, similarity
from arasid.rooms.response import reverberate
from arasid.util.arrays import RATE, seeded, unit_length

TURNS = ["ann", "bo", "ann", "guest", "bo", "ann"]
TURN_S = 5


@pytest.fixture(scope="module")
def dinner(corpus, tmp_path_factory):
    """Turns of 5 s, a second apart, with their labels beside them."""
    parts = [own_voice(name, TURN_S, TURN_S * TURNS[:n].count(name)) for n, name in enumerate(TURNS)]
    audio = np.concatenate([np.pad(0.05 * part / part.std(), (0, RATE)) for part in parts])
    path = wav(tmp_path_factory.mktemp("study") / "dinner.wav", audio / np.abs(audio).max() / 2)
    path.with_suffix(".txt").write_text("".join(f"{6 * n}\t{6 * n + 5}\t{name}\n" for n, name in enumerate(TURNS)))
    return path


def spoken_seconds(dinner, name):
    """Within 25 dB of the turn's loud frames, with pauses of under half a second."""
    turns = read_audio(dinner).reshape(len(TURNS), -1, RATE // 100)
    powers = [np.mean(turn**2, axis=1) for turn, talker in zip(turns, TURNS, strict=True) if talker == name]
    loud = (np.pad(power > np.quantile(power, 0.9) / 300, 50) for power in powers)
    return sum(binary_closing(own, np.ones(50)).sum() for own in loud) / 100


def test_intervals_are_cut_to_the_sample_across_blocks():
    ramp = np.arange(20 * RATE, dtype=np.float32) / (20 * RATE)
    (one, other), seconds = excerpts.cut(ramp, [[(1, 2), (4.5, 11)], [(10, 25)]])
    expected = np.concatenate([ramp[RATE : 2 * RATE], ramp[round(4.5 * RATE) : 11 * RATE]])
    assert (one.samples != expected).sum() <= 4 * excerpts.FADE
    assert (len(other.samples), seconds) == (10 * RATE, 20)
    assert excerpts.longest([(0, 1), (2, 6), (7, 10)], 6) == [(2, 6), (7, 9)]


def test_labels_enrol_just_that_persons_speech(dinner, tmp_path):
    (labels := tmp_path / "mended.txt").write_text(dinner.with_suffix(".txt").read_text() + "13,0\t14,0\tbo\n")
    run("arasid", "enroll", "Ann", dinner, "--labels", labels, "--preset", "builtin")
    (person,) = (home := Home()).store.read().members
    assert [len(samples) / RATE for samples in home.store.recordings(person)] == [3 * TURN_S - 1]
    assert home.verify("Ann", reader(READERS["ann"], 1, 8, 20)).extra["match"]
    assert not home.verify("Ann", reader(READERS["bo"], 1, 8, 20)).extra["match"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\t5\tbo\n", "has no label Ann; it has bo"),
        ("0\t5\tAnn\n0\t6\tbo\n", "always speaks together"),
        ("0\t5\tAnn\n100\t105\tAnn\n", "ends at 36.0 s; are they another recording's"),
        ("0\t1\tAnn\n", "3 s are needed"),
    ],
)
def test_labels_that_cannot_enrol_say_why(dinner, tmp_path, text, cause):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(ArasidError, match=cause):
        Home().enroll("Ann", dinner, labels=tmp_path / "labels.txt", preset="builtin")
    assert not Home().path.exists()


def test_identify_writes_labels_and_names_a_transcript(family, dinner, tmp_path):
    home = Home(shutil.copytree(family.path, tmp_path / "home"))
    (labels := tmp_path / "labels.txt").write_text(
        run("arasid", "identify", dinner, "--labels", "--home", home.path).stdout
    )
    assert labels.read_text() == home.labels(dinner)
    heard = [name for start, end, name in read_labels(labels) if start < 2 < end or start < 20 < end]
    assert heard == ["ann", "guest-3"]
    (said := tmp_path / "said.json").write_text(json.dumps({"segments": [{"start": n, "end": n + 4} for n in (0, 18)]}))
    named = run("arasid", "identify", dinner, "--transcript", said, "--home", home.path).stdout
    assert [segment["speaker"] for segment in json.loads(named)["segments"]] == heard
    assert named == home.transcript(dinner, said).text
    assert not run("arasid", "identify", dinner, dinner, "--labels", "--home", home.path, status=2).stdout


def said(name, seconds, start=0, chapter=0):
    samples = reader(READERS[name], chapter, seconds, start)
    return 0.03 * samples / samples.std()


def test_voices_needs_no_home_and_its_numbers_outlast_enrolment(dinner, tmp_path):
    command = "arasid", "voices", dinner, "--preset", "builtin", "--json"
    before = json_lines(run(*command, "--samples", tmp_path / "hear").stdout)
    home = Home()
    assert not home.path.exists()
    assert [list(line) for line in before] == [["voice", "seconds", "speaker"]] * 3
    spoken = [spoken_seconds(dinner, name) for name in ("ann", "bo", "guest")]
    assert [line["seconds"] for line in before] == pytest.approx(spoken, abs=1)
    run("arasid", "enroll", "Bo", dinner, "--voice", "2", "--preset", "builtin")
    after = [asdict(own) for own in home.voices(dinner)]
    assert after == [line | {"speaker": "Bo" if line["voice"] == 2 else None, "sample": None} for line in before]
    assert len(home.store.recordings(home.store.read().members[0])[0]) / RATE == pytest.approx(spoken[1], abs=1)
    samples = sorted((tmp_path / "hear").iterdir())
    assert [home.verify("Bo", path).extra["match"] for path in samples] == [False, True, False]
    with pytest.raises(ArasidError, match=r"there is no voice 4: .* has voices 1 to 3"):
        home.enroll("Di", dinner, voice=4)


def test_the_paper_preset_lists_and_enrols_voices_too(dinner):
    Home().enroll("Bo", dinner, voice=2, preset="paper")
    assert [own.speaker for own in Home().voices(dinner)] == [None, "Bo", None]
    with pytest.raises(ArasidError, match="but Bo is; spell it"):
        Home().remove("bo")


def test_a_conversation_is_refused_with_a_command_that_works(dinner):
    error = run("arasid", "enroll", "Ann Lee", dinner, "--preset", "builtin", status=2).stderr
    assert re.search(r"holds 3 voices \(voice 1 for 1\d s, voice 2 for \d+ s", error)
    assert not Home().list()
    run(*shlex.split(re.search(r"`(arasid enroll .*--voice 1.*?)`", error)[1]))
    assert 10 < Home().list()["Ann Lee"] <= 15


def test_a_second_person_in_a_later_file_is_refused_unless_insisted_on(corpus, tmp_path):
    files = wav(tmp_path / "cy.wav", said("cy", 35)), wav(tmp_path / "di.wav", said("guest", 12))
    with pytest.raises(
        ArasidError, match=r"2 voices \([23]\d s in \S+cy.wav, 1\d s in \S+di.wav\).*--voice N.*--force"
    ):
        Home().enroll("Cy", *files, preset="builtin")
    assert "all are kept" in Home().enroll("Cy", *files, preset="builtin", force=True).warnings[0]
    assert "hold 2 voices" in Home(tmp_path / "paper").enroll("Cy", *files, preset="paper").warnings[0]


def test_another_members_voice_or_someone_elses_is_refused(family, tmp_path):
    home = Home(shutil.copytree(family.path, tmp_path / "home"))
    before = home.list()
    for name, voice, cause in (
        ("di", "bo", "matches bo"),
        ("ann", "bo", "bo|ann"),
        ("ann", "guest", "not sound like ann"),
    ):
        with pytest.raises(ArasidError, match=f"({cause}).*add --force"):
            home.enroll(name, said(voice, 20, 15))
    assert home.list() == before
    assert "matches bo" in home.enroll("di", said("bo", 20, 15), force=True).warnings[-1]


def test_one_person_on_other_days_in_a_room_and_on_a_telephone_is_accepted(corpus):
    response = read_audio(audio_files(corpus / "rooms/far")[0])
    telephone = soxr.resample(soxr.resample(said("bo", 15, 20), RATE, 8000), 8000, RATE)
    Home().enroll("Bo", said("bo", 20), reverberate(said("bo", 15, chapter=1), response), preset="builtin")
    assert Home().enroll("Bo", telephone).speech_seconds > 38


def test_a_helpers_few_words_are_left_out_and_said(corpus):
    pause, own = np.zeros(RATE, np.float32), [said("ann", 15), said("ann", 15, 15)]
    enrolled = Home().enroll(
        "Ann", np.concatenate([own[0], pause, said("bo", 2.5, 1), pause, own[1]]), preset="builtin"
    )
    assert re.search(r"left out [12]\.\d s of the recording, at 16", enrolled.warnings[0])
    (stored,) = Home().store.recordings(Home().store.read().members[0])
    assert 31.5 < len(stored) / RATE < 32.8


def test_similarity_recovers_the_cosine_of_the_true_voices_whatever_the_noise():
    rng = seeded("likeness")
    voices = np.eye(400)[0], 0.6 * np.eye(400)[0] + 0.8 * np.eye(400)[1]
    for noise in (0.01, 0.05):
        one, other = (
            [Phrase(0, 0, 2 * RATE, 1, None, unit_length(voice + noise * rng.standard_normal(400))) for _ in range(60)]
            for voice in voices
        )
        assert similarity(one, other) == pytest.approx(0.6, abs=0.03)
        assert [len(cluster) for cluster in grouped(one + other[:20], 0.8, 10)] == [60, 20]
        assert len(grouped(one + other[:20], 0.4, 10)) == 1


@pytest.mark.parametrize(
    ("cosine", "second_take", "phrases", "others", "left_out", "doubted"),
    [
        (0.2, 0, 6, 12, 0, 0),
        (0.2, 0, 2, 0, 4, 0),
        (0.5, 0, 6, 0, 0, 12),
        (0.5, 1, 6, 12, 0, 0),
        (0.7, 1, 6, 0, 0, 12),
        (0.9, 1, 6, 0, 0, 0),
    ],
)
def test_each_bar_parts_the_voices_below_it(cosine, second_take, phrases, others, left_out, doubted):
    rng, (first, aside) = seeded("bars"), np.eye(400)[:2]
    voices = [(0, first)] * 12 + [(second_take, cosine * first + (1 - cosine**2) ** 0.5 * aside)] * phrases
    heard = [Phrase(n, 0, 2 * RATE, 1, None, unit_length(own + 0.03 * rng.standard_normal(400))) for n, own in voices]
    found = sift(heard, Bars(stray=0.1, two_people=0.4, two_takes=0.6, doubtful=0.8, same_voice=1))
    seconds = sum(map(seconds_of, found.others)), seconds_of(found.strays), found.doubted_seconds
    assert seconds == (others, left_out, doubted)


def test_calibrate_takes_recordings_with_corrected_labels_beside_them(family, dinner, tmp_path):
    home = Home(shutil.copytree(family.path, tmp_path / "home"))
    (folder := tmp_path / "room").mkdir()
    shutil.copy(dinner, folder)
    mended = dinner.with_suffix(".txt").read_text().replace("guest", "guest-3").replace("ann", "Ann")
    (folder / "dinner.txt").write_text(mended + "33\t35\tundecided\n")
    assert home.calibrate(folder).windows >= 4
    heard = [own for own in home.store.read().people if own.calibration]
    kept = {own.name: [len(home.store.samples(own.name, take)) / RATE for take in own.calibration] for own in heard}
    assert kept == {"ann": [13], "bo": [10], "dinner guest 3": [5]}
    (folder / "dinner.txt").write_text(mended.replace("Ann", "?").replace("bo", "Ann").replace("?", "bo"))
    with pytest.raises(ArasidError, match="filed as ann and sounds like bo"):
        home.calibrate(folder / "dinner.wav")


def test_the_manuals_study_goes_from_one_conversation_to_a_named_transcript_and_a_table(dinner, tmp_path):
    shutil.copy(dinner, tmp_path)
    cues = (f"{n + 1}\n00:00:{6 * n:02},000 --> 00:00:{6 * n + 5:02},000\nWords.\n\n" for n in range(len(TURNS)))
    (tmp_path / "dinner.srt").write_text("".join(cues))
    commands = re.search(r"```bash\n(.*?)```", (ROOT / "docs/study.md").read_text(), re.S)[1]
    run("bash", "-ec", commands, cwd=tmp_path)
    names = re.findall(r"\[(.*)\]: Words", (tmp_path / "named.srt").read_text())
    assert names == ["Ann", "Bo", "Ann", "guest-3", "Bo", "Ann"]
    rows = list(csv.DictReader((tmp_path / "talk.csv").read_text().splitlines()))
    assert [(row["speaker"] or row["kind"], float(row["seconds"])) for row in rows] == [
        (row, pytest.approx(spoken_seconds(dinner, name), abs=1))
        for row, name in (("Ann", "ann"), ("Bo", "bo"), ("guests", "guest"), ("unnamed", None))
    ]


def test_another_recordings_labels_are_refused_unless_the_file_was_renamed(dinner, tmp_path):
    lunch, rttm = shutil.copy(dinner, tmp_path / "lunch.wav"), tmp_path / "dinner.rttm"
    rttm.write_text("SPEAKER dinner 1 0 5 <NA> <NA> Ann <NA> <NA>\n")
    for labels, cause in ((rttm, "labels dinner, and not lunch"), (dinner.with_suffix(".txt"), "label .*dinner.wav")):
        with pytest.raises(ArasidError, match=f"{cause}.*add --force"):
            Home().enroll("Ann", lunch, labels=labels, preset="builtin")
    assert not Home().path.exists()
    seconds = Home().enroll("Ann", lunch, labels=rttm, preset="builtin", force=True).speech_seconds
    for own in (dinner, read_audio(dinner)):
        assert Home().enroll("Ann", own, labels=rttm, replace=True).speech_seconds == pytest.approx(seconds)
    assert "given twice" in run("arasid", "enroll", "Ann", dinner, "--labels", rttm, "--labels", rttm, status=2).stderr


def test_every_voice_that_is_asked_for_is_taken(dinner):
    voices = "--voice", 1, "--voice", 2, "--voice", 1
    said = run("arasid", "enroll", "Ann", dinner, *voices, "--preset", "builtin").stderr
    takes = Home().store.recordings(Home().store.read().members[0])
    spoken = [spoken_seconds(dinner, name) for name in ("ann", "bo")]
    assert [len(take) / RATE for take in takes] == pytest.approx(spoken, abs=1)
    assert "sound like different people" in said


def test_a_members_name_in_another_letter_case_is_refused_unless_insisted_on(home):
    before = home.list()
    for name in ("Ann", " ANN", "\uff41nn"):
        with pytest.raises(ArasidError, match=r"ann is already enrolled.*add --force"):
            home.enroll(name, said("guest", 8))
    assert "already enrolled" in run("arasid", "enroll", "Ann", "--record", "--home", home.path, status=2).stderr
    assert home.list() == before
    home.enroll("Ann", said("guest", 8), force=True)
    home.enroll("Ann", said("guest", 8, 8))
    assert set(home.list()) == {*before, "Ann"}


def test_each_files_and_each_channels_guests_are_their_own(family, dinner, tmp_path):
    def talk_time(*arguments):
        table = run("arasid", "identify", *arguments, "--home", family.path).stdout.partition("talk time")[2]
        return {who: float(seconds) for who, seconds in re.findall(r"  (\S.*?) +0:00:(\S+)", table)}

    alone, lunch = talk_time(dinner), shutil.copy(dinner, tmp_path / "lunch.wav")
    both = talk_time(dinner, lunch)
    assert f"guest-3 in {dinner}" in both
    assert both[f"guest-3 in {dinner}"] == both[f"guest-3 in {lunch}"] == alone["guest-3"]
    assert both["ann"] == pytest.approx(2 * alone["ann"], abs=0.2)
    rooms = talk_time(wav(tmp_path / "rooms.wav", np.column_stack([read_audio(dinner)] * 2)), "--per-channel")
    assert len([who for who in rooms if re.fullmatch(r"guest-\d in channel [01]", who)]) == 2
