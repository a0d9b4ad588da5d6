"""A speech recogniser's transcript, given back as it came but with the talkers' names."""

import html
import json
import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, Protocol

from arasid.errors import ArasidError, require
from arasid.files import read_text
from arasid.study.labels import Span

Times = tuple[float, float]

NEAR_S = 0.5  # Whisper's word times stray by about this much
SECOND_VOICE_SHARE = 0.25

TIMING = re.compile(r"(?!NOTE)[^:]*\d:\d.*-->")
OLD_NAME = re.compile(r"^\[.*?\]: ")  # WhisperX's, or ours
VOICE_TAG = re.compile(r"<v(\.[^\s>]*)?(?:\s[^>]*)?>|</v>")
WORD_TIME = re.compile(r"<(?:(\d{1,9}):)?(\d\d):(\d\d\.\d{3})>")
# SRT has no escapes, so what a player would take for markup becomes its full-width twin.
SRT_TEXT = {ord(sign): ord(sign) + 0xFEE0 for sign in "<>{}\\"}


@dataclass(frozen=True)
class NamedTranscript:
    text: str
    warnings: tuple[str, ...]


class Talkers:
    """Says who speaks at given times, and counts the passages for which one name will not do."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans)
        self._starts = [span.start for span in self._spans]
        self._reach = list(accumulate((span.end for span in self._spans), max))
        self.silent = self.shared = 0

    def _seconds(self, times: Iterable[Times], margin: float = 0) -> dict[str, float]:
        seconds: dict[str, float] = defaultdict(float)
        for start, end in times:
            start, end = start - margin, max(end, start + 0.001) + margin
            for span in self._spans[bisect_right(self._reach, start) : bisect_left(self._starts, end)]:
                if span.end > start:
                    seconds[span.name] += min(end, span.end) - max(start, span.start)
        return seconds

    def of(self, *times: Times) -> str | None:
        """Whoever speaks longest in these times, else next to them, else nobody."""
        seconds = self._seconds(times) or self._seconds(times, NEAR_S)
        return max(seconds, key=seconds.__getitem__, default=None)

    def of_passage(self, times: list[Times]) -> str | None:
        """`times` are the passage's own, or its words'."""
        name, seconds = self.of(*times), sorted(self._seconds(times).values())
        self.silent += name is None
        self.shared += len(times) == 1 and sum(seconds[:-1]) > SECOND_VOICE_SHARE * sum(seconds)
        return name


class Transcript(Protocol):
    def named(self, talkers: Talkers) -> str: ...


def _times(item: Any, place: str) -> Times | None:
    require(isinstance(item, dict), f"{place} is not a JSON object")
    times, per_second = [item.get("start"), item.get("end")], 1
    if isinstance(offsets := item.get("offsets"), dict):  # whisper.cpp
        times, per_second = [offsets.get("from"), offsets.get("to")], 1000
    elif isinstance(pair := item.get("timestamp"), list) and len(pair) == 2:  # Transformers, whose last end may be null
        times = [pair[0], pair[0] if pair[1] is None else pair[1]]
    if any(time is None or (isinstance(time, float) and math.isnan(time)) for time in times):
        return None
    numbers = [time for time in times if isinstance(time, int | float) and abs(time) < 1e12]
    require(len(numbers) == 2, f"{place}: its times are not numbers of seconds")
    return numbers[0] / per_second, numbers[1] / per_second


def _word_times(words: Any, within: Times, place: str) -> list[Times]:
    """WhisperX leaves figures untimed: they lie between their neighbours."""
    require(isinstance(words, list), f"{place}: its words are not a list")
    given = [_times(word, f"{place}, word {number}") for number, word in enumerate(words, 1)]
    ends = accumulate(given, lambda end, times: times[1] if times else end, initial=within[0])
    starts = accumulate(reversed(given), lambda start, times: times[0] if times else start, initial=within[1])
    around = zip(ends, list(starts)[-2::-1], strict=False)
    return [times or gap for times, gap in zip(given, around, strict=True)]


class _Json:
    """Whisper's, WhisperX's, whisper.cpp's or Transformers' result. Segments and words gain `speaker`."""

    def __init__(self, text: str, path: Path) -> None:
        try:
            self._whole = json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            raise ArasidError(f"{path} is not whole JSON: {error}") from None
        self._indent = found[1] if (found := re.match(r".\n([ \t]+)", text.lstrip())) else None
        top = self._whole if isinstance(self._whole, dict) else {"segments": self._whole}
        lists = [top[key] for key in ("segments", "transcription", "chunks") if isinstance(top.get(key), list)]
        loose = top.get("word_segments") or top.get("words") or []
        require(lists or loose, f"{path} has no timed `segments` or `transcription`; is it a transcript?")
        self._segments: list[tuple[dict[str, Any], list[Times]]] = []
        self._words: list[tuple[dict[str, Any], Times]] = []
        for number, segment in enumerate(lists[0] if lists else [], 1):
            if not (times := _times(segment, place := f"{path}: segment {number}")):
                raise ArasidError(f"{place} has no start and end")
            words = _word_times(segment.get("words") or [], times, place)
            self._segments.append((segment, words or [times]))
            self._words += zip(segment.get("words") or [], words, strict=True)
        if loose and isinstance(loose, list) and len(loose) == len(self._words):  # WhisperX lists each word twice
            _word_times(loose, (0, 0), str(path))
            self._words += [(word, times) for word, (_, times) in zip(loose, self._words, strict=True)]
        elif loose:
            self._words += zip(loose, _word_times(loose, (0, 0), str(path)), strict=True)

    def named(self, talkers: Talkers) -> str:
        for segment, times in self._segments:
            segment["speaker"] = talkers.of_passage(times)
        for word, own in self._words:
            word["speaker"] = talkers.of(own)
        return json.dumps(self._whole, ensure_ascii=False, indent=self._indent) + "\n"


class _Subtitles:
    """SRT or WebVTT. Only the cues' text is written again, so numbers, settings, styles and notes stay as they are."""

    def __init__(self, text: str, path: Path) -> None:
        self._lines = text.split("\n")
        self._format = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
        timings = [row for row, line in enumerate(self._lines) if TIMING.match(line)]
        require(timings or self._format == "vtt", f"{path} is not a transcript with times: JSON, SRT or WebVTT")
        self._cue_at = {row: self._cue_times(self._lines[row], f"{path}:{row + 1}") for row in timings}

    def _cue_times(self, line: str, place: str) -> Times:
        """Cue by cue, because in a whole file the library passes over one that it cannot read."""
        import webvtt

        head, form = (["WEBVTT", ""], "01:02.500") if self._format == "vtt" else (["1"], "00:01:02,500")
        cues = webvtt.from_buffer([*head, line, "text"], format=self._format)
        require(len(cues) == 1, f"{place}: expected a start, --> and an end, each written like {form}")
        return cues[0].start_time.in_milliseconds() / 1000, cues[0].end_time.in_milliseconds() / 1000

    def named(self, talkers: Talkers) -> str:
        lines, name_cue = list(self._lines), _voiced if self._format == "vtt" else _prefixed
        for row, times in self._cue_at.items():
            end = row + 1
            while end < len(lines) and lines[end].strip() and end not in self._cue_at:
                end += 1
            if end > row + 1:
                lines[row + 1 : end] = name_cue("\n".join(lines[row + 1 : end]), times, talkers).split("\n")
        return "\n".join(lines).lstrip().removesuffix("\n") + "\n"


def _prefixed(text: str, times: Times, talkers: Talkers) -> str:
    name = talkers.of_passage([times])
    return f"[{name.translate(SRT_TEXT)}]: {OLD_NAME.sub('', text)}" if name else text


def _timed_parts(text: str, times: Times) -> Iterator[tuple[str, Times]]:
    """A WebVTT cue, cut at the word times that lie outside other tags."""
    position, start, depth = 0, times[0], 0
    for tag in re.finditer(r"<[^<>]*>", text):
        if not (stamp := WORD_TIME.fullmatch(tag[0])):
            depth += -1 if tag[0].startswith("</") else 1
        elif depth <= 0:
            moment = 3600 * int(stamp[1] or 0) + 60 * int(stamp[2]) + float(stamp[3])
            if tag.start() > position:
                yield text[position : tag.start()], (start, moment)
            position, start = tag.start(), moment
    yield text[position:], (start, times[1])


def _voiced(text: str, times: Times, talkers: Talkers) -> str:
    parts = list(_timed_parts(OLD_NAME.sub("", VOICE_TAG.sub(lambda tag: "\n" * tag[0].count("\n"), text)), times))
    if not (main := talkers.of_passage([own for _, own in parts])):
        return text
    classes = (old[1] or "") if (old := VOICE_TAG.match(text)) else ""
    return "".join(
        f"<v{classes} {html.escape(name, quote=False)}>{''.join(words for words, _ in run)}</v>"
        for name, run in groupby(parts, lambda part: talkers.of(part[1]) or main)
    )


def read_transcript(path: Path) -> Transcript:
    """Checks all of it, so that a bad transcript is refused before any audio is heard."""
    text = read_text(path)
    require("\0" not in text, f"{path} is not UTF-8 text; save it as UTF-8")
    return (_Json if re.match(r"\s*(\{|\[\s*[{\]])", text) else _Subtitles)(text, path)


def with_names(transcript: Transcript, spans: Iterable[Span]) -> NamedTranscript:
    """Each word, or each passage whose words have no times, goes to whoever speaks longest in it."""
    text, warnings = transcript.named(talkers := Talkers(spans)), []
    if talkers.silent:
        warnings.append(f"passages in which nobody was heard, and which got no name: {talkers.silent}")
    if talkers.shared:
        warnings.append(
            f"passages that hold several voices, and were given to the longest: {talkers.shared}; "
            "a JSON transcript with word times is named word by word"
        )
    return NamedTranscript(text, tuple(warnings))
