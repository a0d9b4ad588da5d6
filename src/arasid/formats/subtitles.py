"""SRT and WebVTT: their cues, and the same file again with other text in them."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from arasid.errors import require

STAMP = r"\s*(?:\d+:)?\d+:\d+[.,]\d+"
SURE_TIMING = re.compile(rf"{STAMP}\s*-->")
# Where a cue is due, these are its times, perhaps mistyped. Elsewhere they are words.
LIKELY_TIMING = re.compile(rf"{STAMP}\s*[-\u2013\u2014>]|(?!NOTE)[^:]*\d:\d.*-->")
VOICE_TAG = re.compile(r"<v(?P<classes>\.[^\s<>]*)?(?:\s(?P<name>[^<>]*))?>|</v>")
WORD_TIME = re.compile(r"<(?:(\d{1,9}):)?(\d\d):(\d\d\.\d{3})>")
# SRT has no escapes, so what a player would take for markup becomes its full-width twin.
SRT_TEXT = {ord(sign): ord(sign) + 0xFEE0 for sign in "<>{}\\"}


class Cue(NamedTuple):
    """Times are in seconds. `rows` are the lines of the file that hold `text`, from 0."""

    start: float
    end: float
    text: str
    place: str
    rows: range


def is_subtitles(text: str) -> bool:
    """Whether it begins as SRT or WebVTT does."""
    return bool(re.match(r"\s*(WEBVTT|(\d+\s*\n\s*)?\d+:\d+:\d+[.,]\d+\s*-->)", text))


def word_time(tag: str) -> float | None:
    """The seconds of a WebVTT tag such as <00:01.500>."""
    stamp = WORD_TIME.fullmatch(tag)
    return 3600 * int(stamp[1] or 0) + 60 * int(stamp[2]) + float(stamp[3]) if stamp else None


class Subtitles:
    """Only the cues' text is written again, so numbers, settings, styles and notes stay as they are."""

    def __init__(self, text: str, path: Path) -> None:
        self._lines = text.split("\n")
        self.format = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
        timings = [row for row in range(len(self._lines)) if self._is_timing(row)]
        require(timings or self.format == "vtt", f"{path} is not a transcript with times: JSON, SRT or WebVTT")
        self.cues = [self._cue(row, end, f"{path}:{row + 1}") for row, end in pairwise([*timings, len(self._lines)])]

    def _is_blank(self, row: int) -> bool:
        return row < 0 or not self._lines[row].strip()

    def _is_identifier(self, row: int) -> bool:
        """Of the line before a cue's times."""
        line = self._lines[row].strip()
        if self.format == "srt":
            return line.isdigit()
        return self._is_blank(row - 1) and "-->" not in line and not line.startswith("NOTE")

    def _is_timing(self, row: int) -> bool:
        if SURE_TIMING.match(line := self._lines[row]):
            return True
        return bool(LIKELY_TIMING.match(line)) and (self._is_blank(row - 1) or self._is_identifier(row - 1))

    def _times(self, line: str, place: str) -> tuple[float, float]:
        """Cue by cue, because in a whole file the library passes over one that it cannot read."""
        import webvtt

        head, form = (["WEBVTT", ""], "01:02.500") if self.format == "vtt" else (["1"], "00:01:02,500")
        expected = f"{place}: expected a start, --> and an end, each written like {form}"
        require("-->" in line, expected)
        cues = webvtt.from_buffer([*head, line, "text"], format=self.format)
        require(len(cues) == 1, expected)
        return cues[0].start_time.in_milliseconds() / 1000, cues[0].end_time.in_milliseconds() / 1000

    def _cue(self, timing: int, end: int, place: str) -> Cue:
        """`end` is the row of the next cue's times."""
        first = timing + 1
        if first < end < len(self._lines) and self._is_identifier(end - 1):
            end -= 1
        if self.format == "vtt":  # a line of spaces is part of the cue, and only an empty one ends it
            end = next((row for row in range(first, end) if not self._lines[row]), end)
        written = [row for row in range(first, end) if not self._is_blank(row)]
        rows = range(written[0], written[-1] + 1) if written else range(first, first)
        text = "\n".join(self._lines[rows.start : rows.stop])
        return Cue(*self._times(self._lines[timing], place), text, place, rows)

    def with_texts(self, texts: Iterable[str]) -> str:
        """The file, with one of `texts` in each cue."""
        lines: list[str] = []
        row = 0
        for cue, text in zip(self.cues, texts, strict=True):
            lines += self._lines[row : cue.rows.start] + [text] * bool(text)
            row = cue.rows.stop
        return "\n".join(lines + self._lines[row:]).lstrip().removesuffix("\n") + "\n"
