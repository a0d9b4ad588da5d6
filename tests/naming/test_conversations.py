"""Who spoke when, on real speech."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soxr
from helpers import (
    READERS,
    SHARED,
    json_lines,
    own_voice,
    provided,
    reader,
    same_partition,
    until_mended,
    wav,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.audio.files import audio_files
from arasid.cli.main import main
from arasid.diarization.channels import talkers_in
from arasid.formats.labels import read_labels
from arasid.formats.rttm import people_in
from arasid.naming.answers import Answer
from arasid.naming.live import LONGEST_MEMORY, Strangers
from arasid.naming.pipeline import Live, Offline
from arasid.naming.voices import rival_verdicts
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import random_room
from arasid.scoring.decision import Evidence, Thresholds
from arasid.util.arrays import RATE, seeded

SCRIPT = [("ann", 5), ("guest", 5), ("bo", 12), ("ann", 0.8), ("guest", 4), ("ann", 4)]
PAUSE_S = 0.6


def test_many_strangers_make_listening_strict_for_an_hour_and_a_visit_does_not():
    strangers, rates = Strangers(), []
    for number in [1, 2, 3] * 50 + list(range(4, 40)):
        strangers.note(number, 0, stranger=True)
        rates.append(strangers.guest_rate(RATE))
    assert set(rates[:150]) == {0.03}
    assert rates[154] < 0.002
    assert rates[-1] == 0.0001
    assert strangers.guest_rate(LONGEST_MEMORY) == 0.03


def test_with_no_fit_of_its_own_a_look_alike_is_not_named_beside_the_member():
    voices, thresholds = Evidence(np.array([[4.0, -5], [12, -5]]), np.zeros((2, 2))), Thresholds(3, 1.4)
    assert rival_verdicts(Evidence(voices.scores[:1], voices.lift[:1]), thresholds)[0].member == 0
    beaten, named = rival_verdicts(voices, thresholds)
    assert (beaten.decision, named.member) == ("unknown", 0)
    assert beaten.threshold > 4


def test_a_guests_label_is_never_a_members_name(home):
    answer = Answer("a", 0, 0, 1, "unknown", None, {"ann": 0}, 1, "builtin", voice=2)
    assert [answer.label, replace(answer, scores={"Guest-2": 0}).label] == ["guest-2", "guest-2_"]
    with pytest.raises(ArasidError, match="guests"):
        home.enroll("Guest-2", reader(READERS["guest"], 0, 10))


@pytest.fixture(scope="module")
def talk(corpus):
    """The samples, and each turn's talker, start and end."""
    parts, turns, used, now = [], [], dict.fromkeys(READERS, 0), 0
    for name, seconds in SCRIPT:
        part = own_voice(name, 30)[used[name] :][: round(seconds * RATE)]
        used[name] += len(part)
        parts += [part / part.std(), np.zeros(round(PAUSE_S * RATE))]
        turns.append((name, now, now + seconds))
        now += seconds + PAUSE_S
    audio = np.concatenate(parts)
    return (add_noise(audio, machine_noise(seeded(1), len(audio)), 30) / 30).astype(np.float32), turns


def said_in(answers, turns):
    """The answer that covers most of each turn."""
    return [max(answers, key=lambda a: min(a.end, end) - max(a.start, start)) for _, start, end in turns]


def test_a_short_turn_inherits_its_voices_name_and_a_guest_is_numbered(family, talk, tmp_path, capsys):
    audio, turns = talk
    path = wav(tmp_path / "talk.wav", audio)
    said = said_in(family.identify(path), turns)
    assert [answer.label for answer in said] == [name.replace("guest", "guest-2") for name, _ in SCRIPT]
    assert [answer.voice for answer in said] == [1, 2, 3, 1, 2, 1]
    for form in ("--rttm", "--labels", "--json"):
        assert main(["identify", str(path), form, "--home", str(family.path), "--plot", str(tmp_path / "t.svg")]) == 0
        printed = capsys.readouterr().out
        assert {a["voice"] for a in json_lines(printed)} >= {1, 2, 3} if form == "--json" else "guest-2" in printed
    assert "guest-2" in (tmp_path / "t.svg").read_text()


def test_voices_are_found_with_no_members(family, talk):
    audio, turns = talk
    found = Home().voices(audio, preset="builtin")
    truth = [sum(end - start for name, start, end in turns if name == who) for who in ("ann", "guest")]
    assert [voice.seconds for voice in found[:2]] == pytest.approx(truth, rel=0.25)


@pytest.fixture(scope="module")
def streamed(family, talk):
    """The closed stream, and each answer with the moment at which it came."""
    audio, _ = talk
    samples, stream, answers = soxr.resample(audio, RATE, 44_100), family.stream(rate=44_100, guest_rate=0.03), []
    for start in range(0, len(samples), 882):
        own = stream.push((samples[start : start + 882] * 32767).astype(np.int16))
        answers += [(answer, (start + 882) / 44_100) for answer in own]
    return stream, answers + [(answer, len(audio) / RATE) for answer in stream.close()]


def test_a_stream_answers_within_a_second_of_each_utterance(streamed, talk):
    (stream, answers), (_, turns) = streamed, talk
    for _, _, end in turns:
        assert max(moment for answer, moment in answers if answer.start < end - 0.1) < end + 1
    assert max(moment - answer.start for answer, moment in answers) < 5
    said = said_in([answer for answer, _ in answers], turns)
    assert same_partition([answer.voice for answer in said], [name for name, _ in SCRIPT])
    assert [said[turn].speaker for turn in (1, 3, 4, 5)] == [None, "ann", None, "ann"]
    with pytest.raises(ArasidError, match="closed"):
        stream.push(np.zeros(100, np.int16))


def test_a_stream_names_bo_in_his_first_turn(streamed, talk):
    assert said_in([answer for answer, _ in streamed[1]], talk[1])[2].speaker == "bo"


@pytest.fixture(scope="module")
def pushed(family, talk):
    household, audio, known = family.household(), talk[0][RATE : 10 * RATE + 123, None], {}

    def answers(kind, cuts):
        if cuts or kind not in known:
            live = kind in ("live", "windows")
            pipeline = (
                Live(lambda: household, "-", 1, window=2.5 if kind == "windows" else None)
                if live
                else Offline(household, "-", 1, whole=kind == "whole")
            )
            found = [a for start, end in pairwise([0, *sorted(cuts), None]) for a in pipeline.push(audio[start:end])]
            text = json.dumps([a.as_dict() for a in found + (pipeline.pause() if live else pipeline.close())])
            return text if cuts else known.setdefault(kind, text)
        return known[kind]

    return answers


@pytest.mark.parametrize("kind", ["recorded", "whole", "live", "windows"])
@settings(max_examples=5)
@given(cuts=st.lists(st.integers(0, 9 * RATE), min_size=1, max_size=40))
def test_answers_do_not_depend_on_how_the_samples_were_cut(pushed, kind, cuts):
    assert "ann" in pushed(kind, [])
    assert pushed(kind, cuts) == pushed(kind, [])


@pytest.fixture(scope="module")
def call(corpus):
    ann, bo = (own_voice(name, 12) for name in ("ann", "bo"))
    return np.column_stack([np.pad(ann, (0, 8 * RATE)), np.pad(bo, (8 * RATE, 0))])


@pytest.mark.parametrize("name", ["ann", "bo"])
def test_each_end_of_a_call_is_named_throughout(family, call, name):
    assert sum(answer.end - answer.start for answer in family.identify(call) if answer.speaker == name) > 9.5


def test_a_call_gives_both_ends_even_while_both_talk(family, call):
    answers = family.identify(call)
    assert {(answer.speaker, answer.channel) for answer in answers if answer.speaker} == {("ann", 0), ("bo", 1)}
    assert [answer.decision for answer in family.identify(call, whole=True)] == ["overlap"]


def test_microphones_in_one_room_are_one_talker(corpus):
    speech = reader(READERS["bo"], 1, 10)
    microphones = np.column_stack([reverberate(speech, random_room(seeded(metres), 0.7, metres)) for metres in (4, 1)])
    assert len(talkers_in(microphones)) == 1


@pytest.mark.parametrize("samples", [1, 639, 641, RATE])
def test_scraps_and_silence_are_no_speech(family, samples):
    assert [answer.decision for answer in family.identify(np.zeros(samples))] == ["no_speech"]
    stream = family.stream()
    assert {answer.decision for answer in stream.push(np.zeros(samples)) + stream.close()} <= {"no_speech"}


def test_rttm_needs_no_members_and_numbers_voices_as_identify_does(family, talk, tmp_path, capsys):
    (audio, turns), options = talk, ["--preset", "builtin"]
    path = wav(tmp_path / "my talk.wav", audio)
    assert main(["voices", str(path), "--rttm", *options]) == 0
    (rttm := tmp_path / "found.rttm").write_text(capsys.readouterr().out)
    labels = read_labels(rttm, str(path), renamed=False)
    np.testing.assert_allclose([own[:2] for own in labels], [own[:2] for own in family.diarize(path)], atol=0.002)
    assert [own.name for own in said_in(labels, turns)] == [f"guest-{n}" for n in (1, 2, 3, 1, 2, 1)]
    for answer in family.identify(path):
        (label,) = said_in(labels, [(None, answer.start, answer.end)])
        assert label.name == (f"guest-{answer.voice}" if answer.voice else "undecided")


@pytest.mark.parametrize("speakers", [1, 2, 4])
def test_a_number_of_speakers_is_obeyed(family, talk, speakers):
    assert len(family.voices(talk[0], speakers=speakers)) == speakers
    assert {answer.voice for answer in family.identify(talk[0], speakers=speakers)} == set(range(1, speakers + 1))


@pytest.mark.parametrize(
    ("options", "cause"), [({"speakers": 0}, "from 1 to"), ({"speakers": 2, "whole": True}, "--whole")]
)
def test_a_number_of_speakers_that_cannot_be_used_is_refused(family, options, cause):
    with pytest.raises(ArasidError, match=cause):
        family.identify(np.zeros(RATE), **options)


def test_each_turn_has_a_confidence_and_a_name_passes_its_threshold(family, talk):
    answers = family.identify(talk[0])
    assert all(0 <= answer.confidence <= 1 for answer in answers)
    named = [answer for answer in answers if answer.speaker]
    assert named and all(own.confidence > 0.7 and own.scores[own.speaker] > own.threshold for own in named)
    assert all(max(own.scores.values()) <= own.threshold for own in answers if own.decision == "unknown")
    assert family.identify(talk[0], whole=True)[0].confidence is None


@pytest.mark.parametrize(
    ("voice", "score", "names"), [(None, 9, ["undecided"] * 2), (2, 9, ["undecided"]), (2, -9, ["guest-2"])]
)
def test_rttm_has_no_speaker_called_overlap(voice, score, names):
    answer = Answer("a", 0, 0, 1, "overlap", None, {"ann": score}, 1, "builtin", voice=voice)
    assert [label.name for label in people_in(answer)] == names


@pytest.fixture(scope="module", params=["builtin", pytest.param("campplus", marks=pytest.mark.slow)])
def hard_home(request, corpus, tmp_path_factory):
    home, choice = Home(tmp_path_factory.mktemp("hard") / "home"), {"preset": "builtin"}
    if request.param == "campplus":
        choice = {"model": provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")}
    for name, chapter in (("Ann", "1462/170138"), ("Bo", "1272/128104"), ("Cy", "174/50561")):
        home.enroll(name, *audio_files(corpus / "LibriSpeech/dev-clean" / chapter), **choice)
    if request.param == "campplus":
        with home.store.changing() as manifest:
            network = provided("ARASID_SEGMENTATION", "pyannote's segmentation network").read_bytes()
            home.store.commit(replace(manifest, segmentation=home.store.add_network(network)))
    return home


def seconds_of(answers, start, end):
    return sum(max(0, min(own.end, end) - max(own.start, start)) for own in answers)


def test_a_guests_few_words_are_not_the_members(hard_home):
    anns = [own for own in hard_home.identify(SHARED / "awkward/few_words.flac") if own.speaker == "Ann"]
    assert seconds_of(anns, 0, 60) > 25
    assert max(seconds_of(anns, start, start + 1.2) for start in (9.4, 20.4, 31.4, 42.4)) < 0.4


def test_a_quiet_talker_is_found(hard_home, request):
    if hard_home.household().segmentation:
        request.applymarker(until_mended("the segmentation network misses half of one of Bo's turns"))
    answers = hard_home.identify(SHARED / "awkward/quiet_talker.flac")
    loud = hard_home.identify(SHARED / "awkward/talk.flac")
    for start in np.arange(6.5, answers[-1].end - 3, 19.5):
        assert seconds_of(answers, start, start + 6) > 0.8 * seconds_of(loud, start, start + 6)


@until_mended("a channel that holds the other's echo is taken for a second microphone, and is not followed")
def test_someone_who_talks_over_an_echo_is_heard(hard_home):
    answers = hard_home.identify(SHARED / "awkward/double_talk.flac")
    hers = [own for own in answers if own.speaker == "Ann" or own.decision == "overlap"]
    assert min(seconds_of(hers, start, start + 3) for start in (10, 25, 40)) > 1.5
