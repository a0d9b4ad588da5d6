"""The JSON of Whisper, WhisperX, whisper.cpp and Transformers: its passages and words, and the same JSON again."""

import codecs
import json
import math
import re
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from arasid.errors import ArasidError, require

Times = tuple[float, float]
Fields = dict[str, Any]

CONTROL_TOKEN = re.compile(r"\[_\w+\]")  # whisper.cpp's [_BEG_] and [_TT_150]
STRAY_TOKEN_S = 1


class Word(NamedTuple):
    """A word or a token. `fields` is its own object in the JSON, and `times` are in seconds."""

    fields: Fields
    times: Times


class Passage(NamedTuple):
    """A segment or a chunk. `fields` is its own object in the JSON, and `times` are in seconds."""

    fields: Fields
    times: Times
    words: list[Word]
    place: str


def is_json(text: str) -> bool:
    return bool(re.match(r"\s*(\{|\[\s*[{\]])", text))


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


def _words(words: Any, within: Times, place: str) -> list[Word]:
    """WhisperX leaves figures untimed: they lie between their neighbours."""
    require(isinstance(words, list), f"{place}: its words are not a list")
    given = [_times(word, f"{place}, word {number}") for number, word in enumerate(words, 1)]
    ends = accumulate(given, lambda end, times: times[1] if times else end, initial=within[0])
    starts = accumulate(reversed(given), lambda start, times: times[0] if times else start, initial=within[1])
    around = zip(ends, list(starts)[-2::-1], strict=False)
    return [Word(word, times or gap) for word, times, gap in zip(words, given, around, strict=True)]


def _tokens(segment: Fields) -> list[Fields]:
    """whisper.cpp's tokens of text. Whisper's own are bare numbers."""
    tokens = segment["tokens"] if isinstance(segment.get("tokens"), list) else []
    return [own for own in tokens if isinstance(own, dict) and not CONTROL_TOKEN.fullmatch(str(own.get("text")))]


def _timed_tokens(segment: Fields, within: Times, place: str) -> list[Word]:
    """None, unless they are on the passage's clock: under --vad, whisper.cpp times them without the silences."""
    tokens = _words(_tokens(segment), within, place)
    inside = all(within[0] - STRAY_TOKEN_S <= token.times[0] <= within[1] + STRAY_TOKEN_S for token in tokens)
    return tokens if inside and any("offsets" in token.fields for token in tokens) else []


def _passage(segment: Any, place: str) -> Passage:
    if not (times := _times(segment, place)):
        raise ArasidError(f"{place} has no start and end")
    words = _words(segment.get("words") or [], times, place) or _timed_tokens(segment, times, place)
    return Passage(segment, times, words, place)


def _rejoin_characters(items: Iterable[Fields], key: str, errors: str) -> None:
    """whisper.cpp may cut a character's bytes between two items. It goes whole to the one in which it ends."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors)
    texts = [item for item in items if isinstance(item.get(key), str)]
    for item in texts:
        item[key] = decoder.decode(item[key].encode(errors="surrogateescape"), final=item is texts[-1])


class WhisperJson:
    """`text` holds any byte that is not UTF-8 as a surrogate. Changes to the parts' `fields` show in `text()`."""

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
        self.passages = [_passage(own, f"{path}: segment {n}") for n, own in enumerate(lists[0] if lists else [], 1)]
        self.loose_words = _words(loose, (0, 0), str(path))
        """Those that are listed outside the passages."""
        words = [word for passage in self.passages for word in passage.words]
        if len(self.loose_words) == len(words):  # WhisperX lists each word twice
            self.loose_words = [Word(own, word.times) for own, word in zip(loose, words, strict=True)]
        if re.search("[\udc80-\udcff]", text):
            segments = [passage.fields for passage in self.passages]
            try:
                _rejoin_characters(segments, "text", "strict")
                _rejoin_characters((token for own in segments for token in _tokens(own)), "text", "replace")
                _rejoin_characters((word.fields for word in words), "word", "strict")
                self.text().encode()
            except UnicodeError:
                raise ArasidError(f"{path} is not UTF-8 text; save it as UTF-8") from None

    def text(self) -> str:
        return json.dumps(self._whole, ensure_ascii=False, indent=self._indent) + "\n"
