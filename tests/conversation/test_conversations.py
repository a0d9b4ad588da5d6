"""Who spoke when: the pipeline's parts against made-up voices, and the whole on real speech."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soxr
from helpers import READERS, SPLITS_BO, json_lines, own_voice, reader, until_mended, wav
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from arasid import ArasidError
from arasid.audio.files import audio_files, read_audio
from arasid.cli.main import main
from arasid.conversation import grouping, voices
from arasid.conversation.answers import Answer
from arasid.conversation.channels import talkers_in
from arasid.conversation.live import LONGEST_MEMORY, Strangers
from arasid.conversation.naming import live_turn_verdict, name_voices
from arasid.conversation.pipeline import Live, Offline
from arasid.conversation.segmenter import Steps
from arasid.conversation.sound import FRAME, Sound, spectra_of
from arasid.conversation.speech import SPEECH, shipped_detector
from arasid.conversation.stretches import Stretch
from arasid.conversation.voices import Span, VoiceFinder, find_voices, turns_of
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import random_room
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.systems.base import Embedding
from arasid.systems.model import Segment
from arasid.training.sounds import set_aside
from arasid.training.voices import without_pauses
from arasid.util.arrays import RATE, seeded, unit_length

SCRIPT = [("ann", 5), ("guest", 5), ("bo", 12), ("ann", 0.8), ("guest", 4), ("ann", 4)]
PAUSE_S = 0.6


def made_up(people, seed=0, first=0):
    """A stretch of 1.5 s for each item of `people`, about as noisy as real ones across a room."""
    rng, found = seeded("stretches", seed, first), []
    for row, person in enumerate(people, first):
        own, start = seeded("person", person), row * 2 * RATE
        voiceprint = unit_length(own.normal(size=192) + 0.5 * seeded("room").normal(size=192) + rng.normal(size=192))
        colour = (0.7 * own.normal(size=62) + rng.normal(size=62)) / 8
        segment = Segment(Embedding(voiceprint), 1.5, np.zeros(3))
        found.append(Stretch(start, start + 3 * RATE // 2, 0, segment, voiceprint, colour, False))
    return found


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize("count", [1, 2, 8])
def test_the_number_of_voices_is_found(count):
    people = np.repeat(seeded(count).permutation(np.arange(48) % count), 3).tolist()
    assert same_partition(grouping.group(made_up(people)).tolist(), people)


def test_someone_who_speaks_once_gets_a_voice():
    people = [n // 3 % 2 for n in range(150)]
    people[70] = 2
    assert same_partition(grouping.group(made_up(people)).tolist(), people)


@pytest.mark.parametrize("seed", range(3))
def test_wards_clusters_are_scipys(seed):
    points = seeded(seed).normal(size=(40, 6))
    assert same_partition(grouping.ward(points, 5).tolist(), fcluster(linkage(points, "ward"), 5, "maxclust").tolist())


def test_likeness_leaves_each_row_out_of_its_own_group():
    points, weights, groups = seeded(0).normal(size=(9, 5)), seeded(1).uniform(0.5, 2, 9), np.arange(9) % 3
    found = grouping.similarities(points, np.eye(3)[groups] * weights[:, None])
    for row, number in np.ndindex(9, 3):
        others = (groups == number) & (np.arange(9) != row)
        assert found[row, number] == pytest.approx(points[row] @ unit_length(weights[others] @ points[others]))


def test_voices_last_across_batches_and_are_given_out_when_memory_is_full(monkeypatch):
    monkeypatch.setattr(voices, "BATCH", 40)
    monkeypatch.setattr(voices, "MOST_REMEMBERED", 5)
    people = ["host" if n // 5 % 2 else f"visitor {n // 20}" for n in range(240)]
    finder = VoiceFinder()
    early = [voice for stretch in made_up(people) for voice in finder.add([stretch])]
    found = early + finder.close()
    assert len(early) == 8
    talkers = [{people[span.start // (2 * RATE)] for span in voice.clean} for voice in found]
    assert sorted(map(sorted, talkers)) == [[name] for name in sorted(set(people))]
    assert sum(voice.segment.speech_seconds for voice in found) == pytest.approx(1.5 * len(people))


def test_a_short_overlap_is_both_neighbours_and_a_long_one_nobodys():
    (model,) = made_up([0])
    times = [(0, 2, False), (2, 3, True), (3, 5, False), (5, 7, True), (7, 9, True), (9, 10, False)]
    stretches = [replace(model, start=a * RATE, end=b * RATE, overlap=overlap) for a, b, overlap in times]
    turns, (crowd,) = turns_of(stretches, [0, 1, 0])
    assert turns == {0: [Span(0, 3 * RATE, 0), Span(9 * RATE, 10 * RATE, 0)], 1: [Span(2 * RATE, 5 * RATE, 0)]}
    assert (crowd.several, crowd.turns) == (True, [Span(5 * RATE, 9 * RATE, 0)])


def test_a_look_alike_is_not_named_beside_the_member():
    member, look_alike = (Evidence(np.array([score, -5.0]), np.zeros(2)) for score in (12.0, 4.0))
    thresholds = Thresholds(3, 1.4)
    assert [verdict.member for verdict in name_voices([look_alike], [2], thresholds)] == [0]
    beaten, named = name_voices([look_alike, member], [2, 2], thresholds)
    assert (beaten.decision, named.member) == ("unknown", 0)
    assert beaten.threshold > 4


def test_a_long_voice_must_stand_out_from_the_others_in_the_room():
    def named(own, others, seconds=60):
        voices = [Evidence(np.array([score], float), np.zeros(1)) for score in (own, *others)]
        verdict = name_voices(voices, [seconds] * len(voices), Thresholds(3, 1.4))[0]
        assert (own > verdict.threshold) == (verdict.member == 0)
        return verdict.member == 0

    assert named(2.5, [-5, -6])
    assert not named(1.3, [-50, -60])
    assert not named(3.4, [2, 1])
    assert not named(3.4, [])
    assert named(3.4, [], seconds=2)


def test_a_live_turn_inherits_a_name_only_if_it_is_short_or_comes_near_itself():
    def decision(score, seconds):
        turn = Evidence(np.array([-9, score]), np.zeros(2))
        return live_turn_verdict(Verdict("speaker", 1, 3), turn, seconds, Thresholds(3, 1.4)).decision

    assert [decision(0.5, 4), decision(0.5, 0.5), decision(2.5, 4)] == ["undecided", "speaker", "speaker"]


def test_many_strangers_make_listening_strict_for_an_hour_and_a_visit_does_not():
    strangers, rates = Strangers(), []
    for number in [1, 2, 3] * 50 + list(range(4, 40)):
        strangers.note(number, 0, stranger=True)
        rates.append(strangers.guest_rate(RATE))
    assert set(rates[:150]) == {0.03}
    assert rates[154] < 0.002
    assert rates[-1] == 0.0001
    assert strangers.guest_rate(LONGEST_MEMORY) == 0.03


def own_speech(samples):
    samples = samples.astype(np.float32)
    return shipped_detector().activity(samples, Sound(spectra_of(samples[:, None])[0]))[:, SPEECH]


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("gain", [0.003, 1])
def test_our_detector_takes_a_voice_for_speech_and_neither_a_rustle_nor_a_hum(corpus, name, gain):
    rng, time = seeded(name), np.arange(10 * RATE) / RATE
    speech = np.pad(without_pauses(reader(READERS[name], 1, 8))[: 2 * RATE], (RATE, 7 * RATE))
    rustle = np.convolve(rng.normal(size=len(time)), np.hanning(9) / 2, "same") * (np.abs(time - 6) < 1)
    hum = sum(np.sin(order * 2 * np.pi * 100 * time) / order for order in range(1, 12))
    found = own_speech(gain * (speech / speech.std() / 2 + rustle + 0.05 * hum + 0.02 * rng.normal(size=len(time))) / 9)
    assert found[RATE // FRAME : 3 * RATE // FRAME].mean() > 0.9
    assert found[7 * RATE // 2 // FRAME :].mean() < 0.05


def test_sounds_that_our_detector_never_heard_make_no_voice(family, corpus):
    """Music, dogs, babies, clocks, sneezes and machines. Taking any pitch for speech lets half of it through."""
    _, unheard = set_aside(audio_files(corpus / "noise/train"))
    sounds = [read_audio(path)[: 10 * RATE] for path in [*unheard, *audio_files(corpus / "noise/test")[1:]]]
    spoken = [own for sound in sounds for own in family.identify(sound) if own.decision != "no_speech"]
    assert sum(own.end - own.start for own in spoken) < 0.04 * sum(map(len, sounds)) / RATE


def test_a_scrap_beside_a_long_voice_is_no_voice():
    assert [voices.is_scrap(*pair) for pair in [(0.6, 60), (0.6, 0.6), (2, 600)]] == [True, False, False]


def test_a_guests_label_is_never_a_members_name(home):
    answer = Answer("a", 0, 0, 1, "unknown", None, {"ann": 0}, 1, "builtin", voice=2)
    assert [answer.label, replace(answer, scores={"Guest-2": 0}).label] == ["guest-2", "guest-2_"]
    with pytest.raises(ArasidError, match="guests"):
        home.enroll("Guest-2", reader(READERS["guest"], 0, 10))


@given(st.lists(st.integers(0, 30), max_size=8))
def test_steps_keep_every_sample(sizes):
    samples, steps = np.arange(sum(sizes))[:, None], Steps(7)
    made = [step for block in np.split(samples, np.cumsum(sizes, dtype=int)) for step in steps.push(block)]
    assert {len(step) for step in made} <= {7}
    np.testing.assert_array_equal(np.concatenate([samples[:0], *made, *steps.rest()]), samples)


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
    found = find_voices(family.household().model, None, 1, [audio[:, None]])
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


@until_mended(SPLITS_BO)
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


@pytest.mark.parametrize("name", ["ann", pytest.param("bo", marks=until_mended(SPLITS_BO))])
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
