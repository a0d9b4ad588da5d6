"""`arasid report`: answers, events and labels added up by file, local day or hour."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Literal, TypeAlias, cast, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from arasid.errors import ArasidError, require
from arasid.formats.labels import Spellings
from arasid.formats.records import Record, read_records
from arasid.formats.rotation import unrotated
from arasid.study.local_time import DAY, HOUR, QUARTER, LocalTime, seconds_in
from arasid.study.overlapping_logs import Run, heard_once, lanes_of
from arasid.study.talk import SET_BACK_S, Floor, Period, Tally, total
from arasid.study.uptime import Uptime
from arasid.util.intervals import merged

By: TypeAlias = Literal["file", "day", "hour"]


@dataclass(frozen=True)
class Report:
    periods: list[Period]
    warnings: tuple[str, ...]
    total: Period
    """Of all the periods. What several logs heard is in it once."""


def _of_channel(channel: int | None) -> str:
    return "" if channel is None else f", channel {channel}"


def _recordings(path: Path, records: Iterable[Record], per_channel: bool) -> Iterator[Period]:
    scenes: dict[tuple[str, int | None], list[Record]] = defaultdict(list)
    for record in records:
        scenes[record.file or str(path), record.channel if per_channel else None].append(record)
    for (file, channel), own in scenes.items():
        tally, floor = Tally(), Floor()
        for record in sorted(own, key=lambda record: record.start):
            if record.decision != "no_speech":
                row, start = floor.take(record, record.start, record.end, tally)
                tally.talk[row].seconds += max(record.end - start, 0)
        yield Period(file + _of_channel(channel), tally.rows(), None)


class _Room:
    """One room's events, from any number of logs. Without a `clock` they are one period."""

    def __init__(self, channel: int | None, clock: LocalTime | None) -> None:
        self._channel, self._clock = channel, clock
        self._tallies: dict[int, Tally] = defaultdict(Tally)
        self._floor, self._quarter, self._tally = Floor(), 0, Tally()
        self.uptimes: list[Uptime] = []
        self._uptime_of: dict[Path, Uptime] = {}
        self.runs: list[Run] = []

    def begin(self, file: Path) -> "_Room":
        """The events that follow are this file's."""
        if (log := unrotated(file)) not in self._uptime_of:
            self._uptime_of[log] = Uptime(log, self._channel)
            self.uptimes.append(self._uptime_of[log])
        self._uptime, self._quarter = self._uptime_of[log], -1
        self._file, self._run_of = file, dict[str, Run]()
        self._uptime.begin(file)
        return self

    def _turn_to(self, quarter: int, stamp: datetime) -> None:
        self._quarter, self._tally = quarter, self._tallies[self._clock.period(quarter, stamp) if self._clock else 0]

    def add(self, record: Record, stamp: datetime, number: int) -> None:
        """`number` is the record's place in its file."""
        start = stamp.timestamp()
        end = start + (record.end - record.start)
        self._uptime.add(record, start, end)
        self._count(record, stamp, start, end)
        if record.decision != "no_speech":
            run = self._run_of.get(record.file)
            if not run or start < run.latest_start - SET_BACK_S:
                run = self._run_of[record.file] = Run(self._file, record.file, number, number, start, end, start)
                self.runs.append(run)
            run.last, run.latest_start = number, start
            if start < run.start:
                run.start = start
            if end > run.end:
                run.end = end

    def _count(self, record: Record, stamp: datetime, start: float, end: float) -> None:
        if start // QUARTER != self._quarter:
            self._turn_to(int(start // QUARTER), stamp)
        if record.decision != "no_speech":
            row, start = self._floor.take(record, start, end, self._tally)
            while end > (edge := (self._quarter + 1) * QUARTER):
                self._tally.talk[row].seconds += max(edge - start, 0)
                start = max(start, edge)
                self._turn_to(self._quarter + 1, stamp)
            if end > start:
                self._tally.talk[row].seconds += end - start

    def recount_overlap(self, read: Callable[[Path], Iterator[Record]]) -> bool:
        """Whether the logs overlap. That is rare, so only then are they read again, side by side."""
        if len(lanes := lanes_of(self.runs)) < 2:
            return False
        self._tallies, self._floor, self._quarter = defaultdict(Tally), Floor(), -1
        for start, end, record, _ in heard_once(lanes, read, self._channel):
            self._count(record, cast(datetime, record.time), start, end)
        return True

    def periods(self, name: str) -> Iterator[Period]:
        extents = [uptime.extent() for uptime in self.uptimes]
        listened = [interval for uptime in self.uptimes for interval in uptime.intervals()]
        if not self._clock:
            spoken_for = np.array(merged(extents)).reshape(-1, 2)
            deaf = float(np.diff(spoken_for).sum() - seconds_in(listened, spoken_for).sum())
            yield Period(name + _of_channel(self._channel), self._tallies[0].rows(), abs(round(deaf, 3)))
            return
        first, last = float(np.min(extents)), float(np.max(extents))
        listening = self._clock.listening(listened, (first, last), time.time())
        members = next((tally.members for _, tally in sorted(self._tallies.items()) if tally.members), {})
        for period in sorted({*listening, *self._tallies}):
            tally, (heard, deaf) = self._tallies.pop(period, None) or Tally(), listening.get(period, (0.0, 0.0))
            members = tally.members or members
            rows = tally.rows(members) if heard > 0.001 or tally.talk else {}
            yield Period(self._clock.labels[period] + _of_channel(self._channel), rows, abs(round(deaf, 3)))


def _without_overlap(
    files: Sequence[tuple[_Room, Period]], channel: int | None, read: Callable[[Path], Iterator[Record]]
) -> list[Period]:
    """The periods of logs that were each counted alone, or one period for them all if they overlap."""
    whole = _Room(channel, None)
    whole.runs = [run for room, _ in files for run in room.runs]
    whole.uptimes = [uptime for room, _ in files for uptime in room.uptimes]
    return list(whole.periods("")) if len(files) > 1 and whole.recount_overlap(read) else [own for _, own in files]


def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ArasidError(f"{name} is not a time zone; they are named like Europe/Berlin") from None


def report(
    paths: Sequence[Path], members: Iterable[str], by: By, *, per_channel: bool, timezone: str | None = None
) -> Report:
    """Typed names are spelt as in `members`. Memory grows with the periods, not with the events."""
    require(by in get_args(By), f"a report is by file, day or hour, and not by {by}")
    zone, names, warnings = _zone(timezone), Spellings(members), list[str]()
    rooms: dict[tuple[str, int | None], _Room] = {}
    found: list[tuple[Path, Period]] = []

    def read_again(path: Path) -> Iterator[Record]:
        return read_records(path, names, [])

    def room_of(path: Path, channel: int | None) -> _Room:
        clock = None if by == "file" else LocalTime(DAY if by == "day" else HOUR, zone)
        return rooms.setdefault(("" if clock else str(path), channel), _Room(channel, clock)).begin(path)

    for path in {path.resolve(): path for path in paths if path.suffix != ".coverage"}.values():
        records = read_records(path, names, warnings)
        if not (first := next(records, None)):
            warnings.append(f"{path} holds no answers")
        elif not first.time:
            require(by == "file", f"{path} has no clock times, as only `listen`'s events do; use --by file")
            found += [(path, period) for period in _recordings(path, chain([first], records), per_channel)]
        else:
            own: dict[int | None, _Room] = {}
            for number, record in enumerate(chain([first], records)):
                if not record.time:
                    raise ArasidError(f"{path} mixes `listen`'s events with answers that have no `time`")
                if (channel := record.channel if per_channel else None) not in own:
                    own[channel] = room_of(path, channel)
                own[channel].add(record, record.time, number)

    repeats = Counter(period.label for _, period in found)
    periods = [Period(f"{path}: {p.label}", p.talk, None) if repeats[p.label] > 1 else p for path, p in found]
    summed, files = list(periods), defaultdict(list)
    for (name, channel), room in rooms.items():
        room.recount_overlap(read_again)
        periods += (counted := list(room.periods(name)))
        if by == "file":
            files[channel].append((room, counted[0]))
        else:
            summed += counted
    summed += [period for channel, logs in files.items() for period in _without_overlap(logs, channel, read_again)]
    guessed = {uptime.log: None for room in rooms.values() for uptime in room.uptimes if uptime.guessed}
    warnings += [
        f"{log}.coverage is missing or begins late: there, a microphone that gave silence counts as listening"
        for log in guessed
    ]
    return Report(periods, tuple(warnings), total(summed))
