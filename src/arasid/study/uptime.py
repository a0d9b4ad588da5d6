"""When something was listening, for one log and the files that it was rotated into."""

import re
from bisect import bisect_right
from math import inf
from pathlib import Path

from arasid.formats.event_log import SEAM_S, covered, listened
from arasid.formats.records import Record
from arasid.util.intervals import Interval

ROTATED = re.compile(r"(.+?)(?:[.-][0-9]+)*(?:\.(?:gz|bz2|xz|zst))?", re.DOTALL)


def unrotated(log: Path) -> Path:
    """events.jsonl, for events.jsonl.1, events.jsonl.2.gz or events.jsonl-20270131."""
    return log.with_name(found[1]) if (found := ROTATED.fullmatch(log.name)) else log


class Uptime:
    """From the coverage file beside the log and, for the time before that begins, from the events themselves."""

    def __init__(self, log: Path, channel: int | None) -> None:
        self.log = log
        self._live = [(start.timestamp(), end.timestamp()) for start, end in listened(log, channel) or []]
        self._recorded = (runs[0][0].timestamp(), runs[-1][1].timestamp()) if (runs := covered(log)) else (inf, -inf)
        self._inferred: list[list[float]] = []
        self._span, self._position, self._inside = [inf, -inf], inf, (inf, -inf)
        self._first, self._last, self._open_ended = inf, -inf, False
        self.guessed = False
        """Whether some of it had no coverage file to go by."""

    def begin(self, file: Path) -> None:
        """The events that follow are this file's."""
        self._position, self._open_ended = inf, self._open_ended or file == self.log

    def add(self, record: Record, start: float, end: float) -> None:
        if start < self._first:
            self._first = start
        if end > self._last:
            self._last = end
        if self._inside[0] <= start and end <= self._inside[1]:
            return
        span = self._span
        if start < self._recorded[0] - SEAM_S:
            # Silence is not logged, but `start` counts the audio that was heard, from 0 in each run.
            unlogged, self._position, self.guessed = record.start - self._position, record.end, True
            if unlogged > 0 and start > span[1]:
                span[1] = min(span[1] + unlogged, start)
        elif record.decision == "no_speech":  # perhaps from a dead microphone
            return
        elif place := bisect_right(self._live, (start, inf)):
            self._inside = self._live[place - 1]
        if not span[0] <= start <= span[1] + SEAM_S:
            self._inferred.append(span := [start, end])
            self._span = span
        if end > span[1]:
            span[1] = end

    def extent(self) -> Interval:
        """What the files speak for. Coverage outlives rotation, and says nothing of events that were not given."""
        return self._first, max(self._last, self._recorded[1]) if self._open_ended else self._last

    def intervals(self) -> list[Interval]:
        first, last = self.extent()
        return [(max(span[0], first), min(span[1], last)) for span in [*self._live, *self._inferred]]
