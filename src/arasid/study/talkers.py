"""Whose a transcript's word or passage is, and which of the names already in it may be replaced."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from arasid.formats.labels import DECISIONS, Label, folded
from arasid.formats.whisper_json import Times

NEAR_S = 0.5  # Whisper's word times stray by about this much
LONGEST_WORD_S = 1  # one that is timed longer has swallowed a pause, or other people's speech
SECOND_VOICE_SHARE = 0.25
NUMBERED_VOICE = re.compile(r"guest-[0-9]+_*|speaker_[0-9]+")  # ours and WhisperX's, folded


class Talkers:
    """Says who speaks at given times, and counts the passages for which one name will not do."""

    def __init__(self, spans: Iterable[Label], members: Iterable[str] = ()) -> None:
        self._spans = sorted(spans)
        self._starts = [span.start for span in self._spans]
        self._reach = list(accumulate((span.end for span in self._spans), max))
        self._names = set(map(folded, {*members, *DECISIONS, *(span.name for span in self._spans)}))
        self.silent = self.shared = self.typed = 0

    def replaces(self, name: str) -> bool:
        """Whether a program could have written this name. Any other was typed, by someone who knows better."""
        return (name := folded(name)) in self._names or bool(NUMBERED_VOICE.fullmatch(name))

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

    def is_stretched(self, word: Times) -> bool:
        """Whether a word is timed from one person's turn into another's. Either of its ends may be the wrong one."""
        start, end = word
        if end - start <= LONGEST_WORD_S:
            return False
        name, edges = self.of(word), (self._seconds([own]) for own in ((start, start + NEAR_S), (end - NEAR_S, end)))
        return any(heard and name not in heard for heard in edges)

    def of_word(self, word: Times) -> str | None:
        return None if self.is_stretched(word) else self.of(word)

    def of_passage(self, times: list[Times]) -> str | None:
        """`times` are the passage's own, or its words'."""
        name, seconds = self.of(*times), sorted(self._seconds(times).values())
        self.silent += name is None and bool(times)
        self.shared += len(times) == 1 and sum(seconds[:-1]) > SECOND_VOICE_SHARE * sum(seconds)
        return name
