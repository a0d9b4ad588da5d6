"""When something was listening, for one log and the files that it was rotated into."""

from bisect import bisect_right
from math import inf
from pathlib import Path

from arasid.formats.event_log import SEAM_S, covered, listened
from arasid.formats.records import Record
from arasid.util.intervals import Interval, append_merging


class Uptime:
    """From the coverage file beside the log and, for the time before that begins, from the events themselves."""

    def __init__(self, log: Path, channel: int | None) -> None:
        self.log = log
        self._live = listened(log, channel) or []
        self._recorded = (runs[0][0], runs[-1][1]) if (runs := covered(log)) else (inf, -inf)
        self._inferred: list[Interval] = []
        self._position, self._inside = inf, (inf, -inf)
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
        if start < self._recorded[0] - SEAM_S:
            # Silence is not logged, but `start` counts the audio that was heard, from 0 in each run.
            unlogged, self._position, self.guessed = record.start - self._position, record.end, True
            if unlogged > 0 and self._inferred and start > (last := self._inferred[-1])[1]:
                self._inferred[-1] = last[0], min(last[1] + unlogged, start)
        elif record.decision == "no_speech":  # perhaps from a dead microphone
            return
        elif place := bisect_right(self._live, (start, inf)):
            self._inside = self._live[place - 1]
        append_merging(self._inferred, start, end, SEAM_S)

    def extent(self) -> Interval:
        """What the files speak for. Coverage outlives rotation, and says nothing of events that were not given."""
        return self._first, max(self._last, self._recorded[1]) if self._open_ended else self._last

    def intervals(self) -> list[Interval]:
        first, last = self.extent()
        return [(max(span[0], first), min(span[1], last)) for span in [*self._live, *self._inferred]]
