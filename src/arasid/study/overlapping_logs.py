"""Logs that cover the same time, as two microphones or a backup do, made into one account of who spoke."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path
from typing import NamedTuple

from arasid.formats.records import Record
from arasid.util.intervals import Interval, merged, outside

SLIVER_S = 0.5  # two logs put the edges of one utterance about this far apart
MOST_READINGS = 16  # a log that is in more runs than this is held in memory, and not read again for each


@dataclass(slots=True)
class Run:
    """One device's speech in one log, for as long as its time goes forwards. Moments are seconds since 1970."""

    path: Path
    device: str
    first: int
    last: int
    """These two count the log's records, from 0."""
    start: float
    end: float
    latest_start: float


class Event(NamedTuple):
    start: float
    end: float
    record: Record
    lane: int


def lanes_of(runs: Iterable[Run]) -> list[list[Run]]:
    """The fewest sequences in which no two runs overlap. There is one, unless logs do."""
    lanes: list[list[Run]] = []
    ends: list[tuple[float, int]] = []
    for run in sorted(runs, key=lambda run: (run.start, run.end, run.path)):
        if ends and ends[0][0] <= run.start:
            number = heapq.heappop(ends)[1]
        else:
            number = len(lanes)
            lanes.append([])
        lanes[number].append(run)
        heapq.heappush(ends, (run.end, number))
    return lanes


def _union(events: Iterable[Event]) -> list[Interval]:
    return merged((event.start, event.end) for event in events)


def _reconciled(events: list[Event]) -> list[Event]:
    """Speech that has no name in one log gives way to another log's name for it, and `undecided` to a guest.

    A member's own events are all kept, since a person's overlapping answers are counted once in any case.
    """
    if len(lanes := sorted({event.lane for event in events})) == 1:
        return events
    kept = [event for event in events if event.record.speaker]
    for surer_decisions, decisions in ((["speaker"], ["unknown"]), (["speaker", "unknown"], ["undecided", "overlap"])):
        surer, alike = _union(kept), list[Event]()
        for lane in lanes:
            own = [event for event in events if event.lane == lane]
            # Where this log has the surer speech too, it heard two people at once.
            both = _union(event for event in own if event.record.decision in surer_decisions)
            counted = merged([*(part for interval in surer for part in outside(interval, both)), *_union(alike)])
            alike += [
                event._replace(start=start, end=end)
                for event in own
                if event.record.decision in decisions
                for start, end in outside((event.start, event.end), counted)
                if end - start >= min(SLIVER_S, event.end - event.start)
            ]
        kept += alike
    return sorted(kept, key=lambda event: event.start)


def heard_once(
    lanes: Sequence[Sequence[Run]], read: Callable[[Path], Iterator[Record]], channel: int | None
) -> Iterator[Event]:
    """The speech on `channel`, or on all, in order of time. The logs are streamed side by side."""
    readings = Counter(run.path for lane in lanes for run in lane)
    held = {path: list(read(path)) for path, count in readings.items() if count > MOST_READINGS}

    def events(lane: int) -> Iterator[Event]:
        for run in lanes[lane]:
            part = slice(run.first, run.last + 1)
            for record in held[run.path][part] if run.path in held else islice(read(run.path), part.start, part.stop):
                ours = record.file == run.device and channel in (None, record.channel)
                if ours and record.time and record.decision != "no_speech":
                    start = record.time.timestamp()
                    yield Event(start, start + (record.end - record.start), record, lane)

    together: list[Event] = []
    reach = -inf
    for event in heapq.merge(*map(events, range(len(lanes))), key=lambda event: event.start):
        if event.start >= reach:
            yield from _reconciled(together)
            together = []
        together.append(event)
        reach = max(reach, event.end)
    yield from _reconciled(together)
