"""Transcripts come back with names, and with nothing else changed."""

import html
import json
import re
from contextlib import suppress

import pytest
import webvtt
from helpers import SHARED, need
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.audio.files import audio_files
from arasid.formats.labels import Label
from arasid.study.talkers import Talkers
from arasid.study.transcripts import read_transcript, with_names

SPANS = [Label(0, 2, "Ann"), Label(2.2, 6, "Bo"), Label(8, 9, "guest-3")]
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
<v.loud SPEAKER_00>Good evening,
Zoë &amp; all.

00:01.000 --> 00:05.000
Pass <00:01.500><c>the</c> <00:00:02.300><c>salt</c> <00:03.000>now
"""


def word(text, start, end):
    return {"word": text, "start": start, "end": end, "probability": 0.25}


def named(folder, text, spans=SPANS):
    text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
    (folder / "transcript").write_bytes(text.encode(errors="surrogateescape"))
    return with_names(read_transcript(folder / "transcript"), spans, ["Ann", "Bo", "Cy"])


def subtitles(form, *cues):
    """Each cue is its start, its end and its text."""
    blocks = [f"{n}\n00:00:{a:06.3f} --> 00:00:{b:06.3f}\n" for n, (a, b, _) in enumerate(cues, 1)]
    blocks = [(b.replace(".", ",") if form == "srt" else b) + f"{c[2]}\n" for b, c in zip(blocks, cues, strict=True)]
    return "WEBVTT\n\n" * (form == "vtt") + "\n".join(blocks)


def token(text, start, end):
    return {"text": text, "offsets": {"from": round(1000 * start), "to": round(1000 * end)}}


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
    vtt = VTT.replace("SPEAKER_00", "Ann").replace("all.", "all.</v>").replace("Pass", "<v Ann>Pass")
    vtt = vtt.replace("<00:00:02.300>", "</v><v Bo><00:00:02.300>").replace("now", "now</v>")
    for before, after in ((SRT, srt), (VTT, vtt), (srt, srt), (vtt, vtt)):
        assert named(tmp_path, save(before)).text == after


def test_names_stay_text(tmp_path):
    spans = [Label(0, 9, name := 'R&D <b>{\\an8}"x" --> y')]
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
        (SRT.replace("02,300 -->", "02,300 ->"), "transcript:11: expected a start, --> and an end"),
        (SRT.replace("ë", "\udceb"), "not UTF-8"),
        ([{"start": 0, "end": 1, "text": "caf\udce9"}], "not UTF-8"),
        ([{"start": 0, "end": 1, "speaker": "Zo\udceb"}], "not UTF-8"),
        (subtitles("srt", (26, 30, "a"), (2.5, 8, "b")), "transcript:6: the times go backwards, from 30 s to 2.5 s"),
        ({"chunks": [{"timestamp": [28, 2.5]}]}, "segment 1: the times go backwards, from 28 s to 2.5 s"),
        ({"chunks": [{"timestamp": [0, 30]}, {"timestamp": [0, 29]}]}, "segment 2: the times go backwards"),
        ({"words": [word("a", 29, 30), word("b", 0, 1)]}, "word 2: the times go backwards"),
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
    spans = [Label(first, first + length, name) for first, length, name in drawn]
    shared = {n: sum(len({*range(a, b)} & {*range(start, start + 5)}) for a, b, m in spans if m == n) for n in "abc"}
    if max(shared.values()):
        assert shared[Talkers(spans).of((start, start + 5))] == max(shared.values())


@pytest.mark.parametrize(
    ("form", "start", "before", "after"),
    [
        ("srt", 0, "[Music] so, [section 4]: nobody leaves", "[Ann]: [Music] so, [section 4]: nobody leaves"),
        ("vtt", 0, "[Music] so, [section 4]: nobody leaves", "<v Ann>[Music] so, [section 4]: nobody leaves</v>"),
        ("srt", 0, "[Grandma]: sit", "[Ann]: [Grandma]: sit"),
        *(("srt", 0, f"[{old}]: sit", "[Ann]: sit") for old in ("Cy", "bo", "guest-12", "overlap", "SPEAKER_07")),
        ("srt", 0, "[Bo]: sit\n[Bo]: down", "[Ann]: sit\ndown"),
        ("srt", 20, "[Cy]: sit", "sit"),
        ("vtt", 20, "<v Cy>\nsit</v>", "sit"),
        ("vtt", 20, "[SPEAKER_00]: sit", "sit"),
        ("vtt", 8, "<v Grandma>sit\ndown", "<v Grandma>sit\ndown"),
        ("vtt", 8, "<i><v.old Grandma>sit</v></i>", "<i><v.old Grandma>sit</v></i>"),
        ("vtt", 0, "<v Grandma>sit <v Cy>no", "<v Grandma>sit </v><v Ann>no</v>"),
        ("vtt", 0, "<v Cy>no</v> <v Grandma>sit</v>", "<v Ann>no </v><v Grandma>sit</v>"),
        ("srt", 0, "10:30 --> the shop\nat 11:00 --> home", "[Ann]: 10:30 --> the shop\nat 11:00 --> home"),
        ("vtt", 0, "so\nat 10:30 --> 11:00", "<v Ann>so\nat 10:30 --> 11:00</v>"),
    ],
)
def test_only_a_name_that_a_program_wrote_is_replaced(tmp_path, form, start, before, after):
    before, after = (subtitles(form, (start, start + 1, text)) for text in (before, after))
    assert named(tmp_path, before).text == after == named(tmp_path, after).text


def test_a_typed_speaker_stays_in_json_too(tmp_path):
    old = ["Grandma", "Cy", "SPEAKER_01", "?", None]
    result = named(tmp_path, [{"start": 0, "end": 2, "speaker": name} for name in old])
    assert speakers(json.loads(result.text)) == ["Grandma", *["Ann"] * 4]
    assert result.warnings == ("passages that keep the name that they had, which is no member's: 1",)


@given(
    st.sampled_from(["srt", "vtt"]),
    st.lists(
        st.lists(st.sampled_from(["a", "b", "[x]: ", "[", "]", " --> ", "1:30 ", " c\nd"]), min_size=1), max_size=5
    ),
)
def test_no_word_is_lost_and_naming_again_changes_nothing(tmp_path_factory, form, drawn):
    text = subtitles(form, (0, 0, "a"), *((2 * n, 2 * n + 2, "".join(parts)) for n, parts in enumerate(drawn)))
    once = named(folder := tmp_path_factory.getbasetemp(), text).text
    assert re.sub(r"</?v[^>]*>|\[(Ann|Bo|guest-3)\]: ", "", once) == text
    assert named(folder, once).text == once


def test_a_line_that_is_shown_again_keeps_its_speaker_and_an_echo_does_not(tmp_path):
    rolling = subtitles("srt", (0, 2.2, "one"), (2.2, 6, "one\ntwo"), (8, 9, "two"))
    after = subtitles("srt", (0, 2.2, "[Ann]: one"), (2.2, 6, "[Ann]: one\n[Bo]: two"), (8, 9, "[Bo]: two"))
    assert named(tmp_path, rolling).text == after == named(tmp_path, after).text
    shared = subtitles("vtt", (1, 4, "a<00:02.300><c> b</c>"), (8, 9, "a b\nc"))
    assert named(tmp_path, shared).text.endswith("\n<v Ann>a</v><v Bo> b</v>\n<v guest-3>c</v>\n")
    echo = named(tmp_path, subtitles("srt", (1, 2.2, "Yes."), (2.2, 3, "Yes."))).text
    assert re.findall(r"\[(.*)\]", echo) == ["Ann", "Bo"]


def test_a_word_that_is_timed_into_another_turn_gets_no_wrong_name(tmp_path):
    segment = {"start": 0, "end": 6, "words": [word("a", 0.5, 1.5), word("b", 1.5, 5.5)]}
    (back,) = json.loads(named(tmp_path, [segment]).text)
    assert speakers([back, *back["words"]]) == ["Ann", "Ann", None]
    chunks = [{"timestamp": times} for times in ([0, 0.5], [0.5, 1.5], [1.5, 5.5], [5.5, 6])]
    assert speakers(json.loads(named(tmp_path, {"chunks": chunks}).text)["chunks"]) == ["Ann", "Ann", None, "Bo"]
    assert "Bo" not in named(tmp_path, subtitles("vtt", (0.5, 6, "a <00:01.500>b"))).text


def test_whisper_cpps_tokens_are_named_where_they_are_on_the_recordings_clock(tmp_path):
    tokens = [token("[_BEG_]", 0, 0), token(" a", 0, 1.9), token(" b", 2.3, 3), token("[_TT_300]", 3, 6)]
    passages = [token(" a b", 0, 6) | {"tokens": tokens}, token(" c", 8, 9) | {"tokens": [token(" c", 3, 4)]}]
    first, second = json.loads(named(tmp_path, {"transcription": passages}).text)["transcription"]
    assert [own.get("speaker") for own in (first, *first["tokens"])] == ["Ann", None, "Ann", "Bo", None]
    assert [own.get("speaker") for own in (second, *second["tokens"])] == ["guest-3", None]


def test_a_character_that_is_split_between_passages_is_made_whole(tmp_path):
    halves = [token("caf\udcc3", 0, 1), token("\udca9 noir", 1, 2)]
    back = json.loads(named(tmp_path, {"transcription": [own | {"tokens": [own]} for own in halves]}).text.encode())
    assert [(own["text"], own["tokens"][0]["text"]) for own in back["transcription"]] == [("caf",) * 2, ("é noir",) * 2]


def test_the_awkward_transcripts_of_real_talk(corpus, tmp_path):
    need((awkward := SHARED / "awkward").is_dir(), "needs ../shared/awkward")
    home = Home()
    for name, chapter in (("Ann", "1462/170138"), ("Bo", "1272/128104"), ("Cy", "174/50561")):
        home.enroll(name, *audio_files(corpus / "LibriSpeech/dev-clean" / chapter), preset="builtin")

    def text_of(file):
        return home.transcript(awkward / "talk.flac", awkward / file).text

    voices = re.findall(r"<v (.*?)>(.*?)</v>", text_of("rolling.vtt"), re.S)
    said = [(name[:5], talker) for name, words in voices for talker in re.findall(r"([a-z]+)\d", words)]
    assert set(said) == {("Ann", "ann"), ("Bo", "bo"), ("guest", "gil")}
    assert len(said) == len(re.findall(r"[a-z]\d", (awkward / "rolling.vtt").read_text()))
    (segment,) = json.loads(text_of("stretched.json"))["segments"]
    assert speakers([segment, *segment["words"]]) == ["Ann", "Ann", None]
    with pytest.raises(ArasidError, match="segment 6: the times go backwards"):
        text_of("restarting.json")
    assert speakers(json.loads(text_of("tokens.json"))["transcription"][0]["tokens"]) == ["Ann", "Ann", "Bo"]
    passages = json.loads(text_of("split_utf8.json").encode())["transcription"]
    assert speakers(passages) == ["Ann", "Bo"]
    assert all("".join(part["text"] for part in own["tokens"]) == own["text"] for own in passages)
    (tmp_path / "old.srt").write_text(subtitles("srt", (0, 3, "[Cy]: sit")))
    assert text_of(tmp_path / "old.srt") == subtitles("srt", (0, 3, "[Ann]: sit"))
