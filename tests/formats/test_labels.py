"""Label files as Audacity, scorers and people save them."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.formats.labels import Label, alone, audacity_line, read_labels, respelt

SPANS = [Label(0.5, 2.5, "Ann Lee"), Label(2.25, 4.0, "Zoë")]
AUDACITY = "0.500000\t2.500000\tAnn Lee\n2.250000\t4.000000\tZoë\n"
RTTM = "SPEAKER f 1 0.5 2 <NA> <NA> Ann%20Lee <NA> <NA>\nSPEAKER f 1 2.25 1.75 <NA> <NA> Zoë <NA> <NA>\n"
SRT = "1\n00:00:00,500 --> 00:00:02,500\nAnn Lee\n\n2\n00:00:02,250 --> 00:00:04,000\nZoë\n\n"
VTT = "WEBVTT\n\n" + SRT.replace(",", ".")
HABITS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(".", ","),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no last newline": str.rstrip,
    "frequencies": lambda text: text.replace("\n", "\n\\\t100.0\t-1.0\n"),
    "comments": lambda text: ";;\n;;text\n;; more, text\n" + text,
    "spaces": lambda text: text.replace("\t", "  ").replace("%20", " "),
    "out of order": lambda text: "".join(reversed(text.splitlines(keepends=True))),
    "accents apart": lambda text: text.replace("ë", "e\u0308"),
    "quoted cells": lambda text: re.sub(r"[^\t\n]+" if "\t" in text else r"\S+", r'"\g<0>"', text),
    "quoted lines": lambda text: re.sub(".+", r'"\g<0>"', text),
    "other records": lambda text: "SPKR-INFO f 1 <NA> <NA> <NA> unknown Zoë <NA> <NA>\n" + text,
}


def saved(folder, text):
    (folder / "labels.txt").write_bytes(text.encode())
    return folder / "labels.txt"


@pytest.mark.parametrize("text", [AUDACITY, RTTM], ids=["audacity", "rttm"])
@pytest.mark.parametrize("habit", HABITS)
def test_labels_as_people_save_them_read_as_clean_ones(tmp_path, text, habit):
    assert read_labels(saved(tmp_path, HABITS[habit](text))) == SPANS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (AUDACITY + "12.5", ":3: expected a start, an end and a name"),
        (AUDACITY + "12.5\t1", ":3: the label ends before it starts"),
        (AUDACITY + "0:12\t0:14\tAnn\n", ":3: '0:12' is not a time in seconds"),
        (AUDACITY + "#N/A\t1\tAnn\n", ":3: '#N/A' is not a time"),
        (AUDACITY + "nan\t1\tAnn\n", ":3: 'nan' is not a time"),
        (AUDACITY + "1\t1e999\tAnn\n", ":3: 1e999 s is more than a year"),
        (AUDACITY + "1\t2\t1\tAnn\n", ":3: .* more columns"),
        (RTTM + "SPEAKER f 1 5 -1 <NA> <NA> Bo\n", ":3: times cannot be negative"),
        (RTTM + "SPEAKER f 1 5 1 <NA>", ":3: expected 'SPEAKER"),
        (RTTM + "SPEAKER f 1 5 1 <NA> <NA> Zo", ":3: the line is cut short"),
        (SRT.replace("04,000", "01,000"), ":6: the label ends before it starts"),
        (SRT + "3\n00:00:05,000 --> 00:0", ":10: expected a start, --> and an end"),
        (SRT.replace("Zoë", "Zoë\nBo"), ":6: expected one line with a name"),
        (SRT.replace("Zoë", "[Zoë]: Yes"), "is a transcript"),
        (VTT.replace("Zoë", "<v Zoë>Yes"), "is a transcript"),
        (SRT.replace("Ann Lee", "would you pass the salt").replace("Zoë", "Here."), "is a transcript"),
        ("0,5,2,5,Ann\n", ":1: .* more columns"),
        (AUDACITY + "1,5", ":3: expected a start, an end and a name"),
        ("3.0\t3.0\tAnn\n", "no label that has a length"),
        (AUDACITY.encode("utf-16-le").decode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_label_is_refused_with_its_line_and_cause(tmp_path, text, cause):
    with pytest.raises(ArasidError, match=cause):
        read_labels(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    ["0.5,2.5,Ann Lee\n2.25, 4, Zoë\n", "0,5;2,5;Ann Lee;\n2,25;4;Zoë;\n", '"0,5","2,5","Ann Lee"\n"2,25",4,Zoë'],
)
def test_labels_that_a_spreadsheet_saved_as_csv(tmp_path, text):
    assert read_labels(saved(tmp_path, text)) == SPANS


def test_the_recordings_name_chooses_among_an_rttms_files(tmp_path):
    path = saved(tmp_path, RTTM + "SPEAKER day%202 1 7 1 <NA> <NA> Bo <NA> <NA>\n")
    assert read_labels(path, "week/day 2.flac") == [Label(7, 8, "Bo")]
    with pytest.raises(ArasidError, match="labels 2 recordings"):
        read_labels(path, "other.wav")


def test_letter_case_tells_people_apart_only_where_both_are_known():
    def names(typed, known):
        return [span.name for span in respelt([Label(0, 1, name) for name in typed], known, "labels.txt")]

    assert names(["ann", "ANN", "Bo", "bo"], {"Ann"}) == ["Ann", "Ann", "Bo", "Bo"]
    assert names(["ann\xa0lee", "Ann  Lee"], {"Ann Lee"}) == ["Ann Lee"] * 2
    assert names(["ann", "ANN"], {"ann", "ANN"}) == ["ann", "ANN"]
    with pytest.raises(ArasidError, match="Ann may be ANN or ann"):
        names(["Ann"], {"ann", "ANN"})


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9), st.sampled_from(["a", "b c", "é"])), min_size=1))
def test_written_labels_read_back_and_a_person_is_alone_where_a_grid_says_so(tmp_path_factory, drawn):
    spans = sorted(Label(start, start + length, name) for start, length, name in drawn)
    assert read_labels(saved(tmp_path_factory.getbasetemp(), "\n".join(map(audacity_line, spans)))) == spans
    own, others, found = np.zeros((3, 40), int)
    for start, end, name in spans:
        (own if name == "a" else others)[start:end] = 1
    for start, end in (intervals := alone(spans, "a")):
        found[start:end] += 1
    assert found.tolist() == (own & ~others).tolist()
    assert len(intervals) == (np.diff(found, prepend=0) == 1).sum()


@pytest.mark.parametrize("text", [SRT, VTT], ids=["srt", "vtt"])
@pytest.mark.parametrize("habit", ["clean", "byte-order mark", "CRLF", "no last newline", "accents apart"])
def test_audacitys_subtitles_are_labels(tmp_path, text, habit):
    assert read_labels(saved(tmp_path, HABITS[habit](text))) == SPANS


@pytest.mark.parametrize("text", [SRT, VTT], ids=["srt", "vtt"])
def test_each_of_audacitys_tracks_begins_again_and_has_no_escapes(tmp_path, text):
    second = text.replace("Ann Lee", "").replace("Zoë", "R&D <b>")
    more = [Label(0.5, 2.5, "undecided"), Label(2.25, 4, "R&D <b>")]
    assert read_labels(saved(tmp_path, text + second)) == sorted(SPANS + more)


def test_an_rttm_of_one_recording_must_name_it_unless_it_was_renamed(tmp_path):
    for file_id in ("Day%202", "day_2", "day_2.flac", "audio/day_2.flac", "<NA>"):
        assert read_labels(saved(tmp_path, RTTM.replace(" f ", f" {file_id} ")), "a/Day 2.flac", renamed=False) == SPANS
    with pytest.raises(ArasidError, match="labels f, and not lunch"):
        read_labels(saved(tmp_path, RTTM), "lunch.wav", renamed=False)


def test_a_decision_is_not_respelt_as_a_member():
    spans = [Label(0, 1, name) for name in ("Unknown", "unknown", "Overlap")]
    assert [span.name for span in respelt(spans, {"Unknown"}, "labels.txt")] == ["Unknown", "unknown", "overlap"]
    with pytest.raises(ArasidError, match="UNKNOWN may be Unknown or unknown"):
        respelt([Label(0, 1, "UNKNOWN")], {"Unknown"}, "labels.txt")
