"""Transcripts come back with names, and with nothing else changed."""

import html
import json
import re
from contextlib import suppress

import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.study.labels import Span
from arasid.study.transcripts import Talkers, read_transcript, with_names

SPANS = [Span(0, 2, "Ann"), Span(2.2, 6, "Bo"), Span(8, 9, "guest-3")]
SRT = """7
00:00:00,100 --> 00:00:01,900 X1:40 X2:600
<i>Good evening,</i>
Zoë & all.

8
00:00:02,000 --> 00:00:02,000


9
00:00:02,300 --> 00:00:05,000
[SPEAKER_01]: 42

10
00:00:20,000 --> 00:00:21,000
[Music]
"""
VTT = """WEBVTT dinner
Language: en

STYLE
::cue { color: red }

NOTE from 0:01 --> on

first
00:00.100 --> 00:01.900 align:start position:10%
<v.loud Someone>Good evening,
Zoë &amp; all.

00:01.000 --> 00:05.000
Pass <00:01.500><c>the</c> <00:00:02.300><c>salt</c> <00:03.000>now
"""


def word(text, start, end):
    return {"word": text, "start": start, "end": end, "probability": 0.25}


def named(folder, text, spans=SPANS):
    (folder / "transcript").write_bytes((text if isinstance(text, str) else json.dumps(text)).encode())
    return with_names(read_transcript(folder / "transcript"), spans)


def without_names(value):
    if isinstance(value, dict):
        return {key: without_names(item) for key, item in value.items() if key != "speaker"}
    return [without_names(item) for item in value] if isinstance(value, list) else value


def speakers(items):
    return [item["speaker"] for item in items]


def test_whispers_json_is_named_word_by_word(tmp_path):
    words = [word(" Zoë", 1.0, 1.9), word(" is", 2.3, 2.3), word(" here", 2.4, 4.0), word(" now", 6.2, 6.4)]
    segments = [{"id": 0, "start": 0, "end": 7, "tokens": [1], "words": words}, {"start": 8, "end": 9, "words": None}]
    whole = {"text": " Zoë", "segments": [*segments, {"start": 30.0, "end": 31.0}], "language": "en"}
    result = named(tmp_path, whole)
    assert speakers((back := json.loads(result.text))["segments"]) == ["Bo", "guest-3", None]
    assert speakers(back["segments"][0]["words"]) == ["Ann", "Bo", "Bo", "Bo"]
    assert json.dumps(without_names(back)) == json.dumps(whole)
    assert result.warnings == ("passages in which nobody was heard, and which got no name: 1",)


def test_whisperxs_untimed_words_lie_between_their_neighbours_in_both_lists(tmp_path):
    words = [{"word": "1"}, word("a", 0.5, 1), {"word": "2"}, word("b", 1.5, 2.5), word("3", float("nan"), None)]
    whole = {"segments": [{"start": 0, "end": 6, "speaker": "SPEAKER_00", "words": words}], "word_segments": words}
    back = json.loads(named(tmp_path, whole).text)
    assert speakers(back["segments"][0]["words"]) == speakers(back["word_segments"]) == [*["Ann"] * 4, "Bo"]


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [
        ("transcription", {"offsets": {"from": 0, "to": 1900}}, {"offsets": {"from": 1000, "to": 4000}}),
        ("chunks", {"timestamp": [0, 1.9]}, {"timestamp": [3, None]}),
    ],
)
def test_other_recognisers_json_is_named_by_passage(tmp_path, key, first, second):
    result = named(tmp_path, {key: [first, second]})
    assert speakers(json.loads(result.text)[key]) == ["Ann", "Bo"]
    assert any("several voices" in warning for warning in result.warnings) == (key == "transcription")


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n").rstrip()])
def test_subtitles_gain_names_and_keep_all_else(tmp_path, save):
    srt = SRT.replace("<i>", "[Ann]: <i>").replace("SPEAKER_01", "Bo")
    vtt = VTT.replace("Someone", "Ann").replace("all.", "all.</v>").replace("Pass", "<v Ann>Pass")
    vtt = vtt.replace("<00:00:02.300>", "</v><v Bo><00:00:02.300>").replace("now", "now</v>")
    for before, after in ((SRT, srt), (VTT, vtt), (srt, srt), (vtt, vtt)):
        assert named(tmp_path, save(before)).text == after


def test_names_stay_text(tmp_path):
    spans = [Span(0, 9, name := 'R&D <b>{\\an8}"x" --> y')]
    cues = webvtt.from_string(named(tmp_path, VTT, spans).text)
    assert [html.unescape(cue.voice) for cue in cues] == [name] * 2
    assert not set("<>{}\\") & set(re.search(r"^\[R&D.*\]: ", named(tmp_path, SRT, spans).text, re.M)[0])
    assert speakers(json.loads(named(tmp_path, [{"start": 0, "end": 1}], spans).text)) == [name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SRT + "\n11\n00:00:22,000 --> 00:0", "transcript:19: expected a start, --> and an end"),
        (VTT.replace("00:01.000", "00:01,000"), "transcript:14: .* like 01:02.500"),
        ('{"segments": [\n{"start": 1,', "not whole JSON: .* line 2"),
        ({"segments": [{"start": "1,5", "end": 2}]}, "segment 1: its times are not numbers"),
        ({"segments": [{"text": "a"}]}, "segment 1 has no start and end"),
        ({"text": "Good evening"}, "no timed `segments`"),
        ("Good evening\n", "not a transcript with times"),
    ],
)
def test_a_bad_transcript_is_refused_with_its_place_and_cause(tmp_path, text, cause):
    with pytest.raises(ArasidError, match=cause):
        named(tmp_path, text)


@given(st.sampled_from([SRT, VTT, json.dumps([{"start": 0, "end": 2, "words": [word("a", 0, 1)]}])]), st.data())
def test_a_damaged_transcript_is_named_or_refused(tmp_path_factory, text, data):
    place, junk = data.draw(st.integers(0, len(text))), st.sampled_from(["", "\n", "9" * 30, "-->", "<", "[]", "-"])
    with suppress(ArasidError):
        text = text[:place] + data.draw(junk) + text[place + data.draw(st.integers(0, 6)) :]
        assert named(tmp_path_factory.getbasetemp(), text).text.endswith("\n")


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 20), st.sampled_from("abc"))), st.integers(0, 40))
def test_the_name_is_that_of_the_longest_overlap(drawn, start):
    spans = [Span(first, first + length, name) for first, length, name in drawn]
    shared = {n: sum(len({*range(a, b)} & {*range(start, start + 5)}) for a, b, m in spans if m == n) for n in "abc"}
    if max(shared.values()):
        assert shared[Talkers(spans).of((start, start + 5))] == max(shared.values())
