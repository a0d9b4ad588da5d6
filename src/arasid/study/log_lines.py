"""Taking one person out of an event log's lines, however those were saved or torn."""

import codecs
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

from arasid.formats.labels import folded

BLANK = "\0 \t\r\n\ufeff"  # a power cut leaves zeros
NO_FREE_TEXT = {"decision", "speaker", "scores", "model", "time"}
TEXTUAL = {str, list, dict}
UNDECODED = re.compile("[\udc80-\udcff]")
SHORTEST_STUB = 3


@dataclass
class Erased:
    """What went from the logs."""

    logs: int = 0
    events: int = 0
    """In which the person was named."""
    scores: int = 0
    """Of the person, in other people's events."""
    torn: int = 0
    """Parts of lines, which held the person's name."""


class Leaver:
    """The person who is to be erased. Any letter case is theirs but that of `others`, who stay."""

    def __init__(self, name: str, others: Collection[str] = ()) -> None:
        self.name, self._folded, self._others = name, folded(name), others
        words = r"[\W_]*".join(map(re.escape, self._folded.split())) or "(?!)"
        # Scripts without letter case mostly run their words together.
        self._word = re.compile(rf"(?<![^\W\d_]){words}(?![^\W\d_])" if name.upper() != name.lower() else words)
        self.is_called = lru_cache(4096)(self._is_called)
        self.is_mentioned_in = lru_cache(64)(self._is_mentioned_in)

    def _is_called(self, name: str) -> bool:
        return folded(name) == self._folded and name.strip() not in self._others

    def _is_mentioned_in(self, text: str) -> bool:
        """As in `dinner with Ann.wav`, and not `Anna.wav`."""
        return bool(self._word.search(folded(text.replace("\0", ""))))

    def is_named_in(self, torn: str) -> bool:
        """Whether one of a torn event's strings is the name, or is cut off where it can be nobody else's."""
        strings = [_unescaped(text) for text in re.split(r'(?<!\\)"', torn.strip(BLANK))]
        stub = folded(UNDECODED.sub("", strings[-1]))
        cut_off = len(strings) > 1 and len(stub) >= SHORTEST_STUB and self._folded.startswith(stub)
        cut_off = cut_off and not any(folded(other).startswith(stub) for other in self._others)
        return cut_off or any(map(self._is_called, filter(None, strings)))


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text


def _parts(line: str) -> Iterator[tuple[str, dict[str, Any] | None]]:
    """Each whole event with its text, and the text between them. One that was appended to a torn line is whole."""
    done, decode = 0, json.JSONDecoder().raw_decode
    for brace in re.finditer(r'\{\s*"', line):
        if (start := brace.start()) < done:
            continue
        try:
            event, end = decode(line, start)
        except (ValueError, RecursionError):
            continue
        if event.keys() & {"decision", "speaker", "scores"}:
            yield line[done:start], None
            yield line[start:end], event
            done = end
    yield line[done:], None


class Cleaner:
    """Gives the lines of one log as they are to be kept, and counts the rest."""

    def __init__(self, leaver: Leaver) -> None:
        self._leaver, self.erased = leaver, Erased(logs=1)
        self._begun = self._is_list = self._answers = self._foreign = False
        self.mentions = 0
        """Kept lines with the name in other text, such as that of a file."""
        self.doubtful = 0
        """Kept events with a name that is not in UTF-8, and may be the person's."""

    @property
    def found(self) -> bool:
        """Whether anything so far was the person's."""
        return bool(self.erased.events or self.erased.scores or self.erased.torn)

    @property
    def has_answers(self) -> bool:
        """Once this is true it stays so, and the file is a log."""
        return self._answers and not self._is_list

    @property
    def is_log(self) -> bool:
        return self.has_answers or not self._foreign

    def kept(self, line: bytes) -> bytes:
        """A line without the person comes back byte for byte, unless it is blank."""
        try:
            event = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=dict)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return self._kept_of_irregular(line)
        self._begun, self._answers = True, self._answers or "decision" in event
        if (rest := self._without_them(event)) is event:
            return line
        if rest is None:
            return b""
        spaced = msgspec.json.format(compact := msgspec.json.encode(rest), indent=0)
        return (spaced if len(spaced) < len(line) else compact) + b"\n"  # on a full disk no line may grow

    def _without_them(self, event: dict[str, Any]) -> dict[str, Any] | None:
        is_them = self._leaver.is_called
        if isinstance(speaker := event.get("speaker"), str) and is_them(speaker):
            self.erased.events += 1
            return None
        for key, value in event.items():
            if type(value) in TEXTUAL and key not in NO_FREE_TEXT and self._leaver.is_mentioned_in(str(value)):
                self.mentions += 1
                break
        if not isinstance(scores := event.get("scores"), dict) or not any(map(is_them, scores)):
            return event
        self.erased.scores += 1
        return event | {"scores": {name: score for name, score in scores.items() if not is_them(name)}}

    def _kept_of_irregular(self, line: bytes) -> bytes:
        """Bytes that are not UTF-8 pass through as they are, and so does NaN."""
        text = line.decode(errors="surrogateescape")
        if not (bare := text.strip(BLANK)):
            return b""
        self._is_list |= not self._begun and bare.startswith("[")
        self._begun, self._foreign = True, self._foreign or not bare.startswith('{"') or self._is_list
        parts = [pair for row in text.split("\r") for pair in _parts(row) if pair[0].strip(BLANK)]
        self._answers |= "decision" in (parts[0][1] or ())
        kept = [self._kept_torn(part) if event is None else self._kept_whole(part, event) for part, event in parts]
        if kept == [part for part, _ in parts]:
            return line
        return "".join(f"{part.strip(BLANK)}\n" for part in kept if part).encode(errors="surrogateescape")

    def _kept_whole(self, text: str, event: dict[str, Any]) -> str:
        if (rest := self._without_them(event)) is None:
            return ""
        if not self._leaver.name.isascii():
            names = json.dumps([rest.get("speaker"), rest.get("scores")], ensure_ascii=False)
            self.doubtful += bool(UNDECODED.search(names))
        if rest is event:
            return text
        separators = (", ", ": ") if '": ' in text else (",", ":")
        return json.dumps(rest, ensure_ascii=text.isascii(), separators=separators)

    def _kept_torn(self, text: str) -> str:
        if self._leaver.is_named_in(text):
            self.erased.torn += 1
            return ""
        self.mentions += self._leaver.is_mentioned_in(text)
        return text
