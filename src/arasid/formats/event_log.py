"""What `listen` leaves on the disk: a log of its answers and, beside it, a record of when it was listening.

Both hold one JSON object a line, each on the disk before the next is written.
"""

import codecs
import errno
import fcntl
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np

from arasid.audio.capture import Block
from arasid.errors import ArasidError, describe
from arasid.naming.answers import Answer
from arasid.util.arrays import RATE
from arasid.util.files import PRIVATE_FILE, disk_is_full, sync
from arasid.util.intervals import Interval, merged

log = logging.getLogger(__name__)

SPAN_S = 60  # the most coverage that a kill can lose
SEAM_S = 2  # clocks are put right in smaller steps than this


def timestamp(moment: float) -> str:
    """Local time with its offset, in ISO 8601."""
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="milliseconds")


@contextmanager
def locked(path: Path, give_up: threading.Event | None = None) -> Iterator[BinaryIO]:
    """The log, open to read and append, while nobody else writes to it. The holder may replace the file."""
    while True:
        with open(path, "a+b", 0, opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE)) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if give_up else 0))
            except BlockingIOError:
                if give_up and give_up.is_set():
                    raise OSError(errno.EBUSY, "another program holds its lock") from None
                time.sleep(0.05)
                continue
            if path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno())):
                yield file
                return


class _Lines:
    """A full disk costs lines, never the listening."""

    def __init__(self, path: Path, give_up: threading.Event) -> None:
        self._path, self._give_up, self._lost = path, give_up, 0

    def append(self, fields: Callable[[], dict[str, Any] | None]) -> None:
        """`fields` is asked once the lock is held."""
        # Opened each time, so that the file can be rotated or deleted while we listen.
        with locked(self._path, self._give_up) as file:
            line = json.dumps(own, ensure_ascii=False).encode() + b"\n" if (own := fields()) else b""
            size = os.fstat(file.fileno()).st_size
            torn = line and size and os.pread(file.fileno(), 1, size - 1) != b"\n"  # by a power cut
            line = b"\n" + line if torn else line
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:
                with suppress(OSError):
                    file.truncate(size)
                raise
            if self._path.is_file():
                os.fsync(file.fileno())
                if not size:
                    sync(self._path.parent)

    def write(self, fields: Callable[[], dict[str, Any] | None]) -> None:
        try:
            self.append(fields)
            self.count_losses()
        except OSError as error:
            if not self._lost:
                log.warning("cannot write to %s (%s); listening goes on", self._path, describe(error))
            self._lost += 1

    def count_losses(self) -> None:
        if self._lost:
            log.warning("lines that could not be written to %s: %d", self._path, self._lost)
        self._lost = 0


def coverage_path(log_path: Path) -> Path:
    """A file of its own, since programs take each line of the log for an answer."""
    return log_path.with_name(f"{log_path.name}.coverage")


class EventLog:
    """`give_up` ends a wait for the lock. `members` says who is enrolled now."""

    def __init__(
        self, path: Path, give_up: threading.Event, members: Callable[[], Collection[str]] | None = None
    ) -> None:
        self._events, self._members = _Lines(path, give_up), members
        self._coverage = _Lines(coverage_path(path), give_up) if path.is_file() or not path.exists() else None
        self._span: tuple[float, float] | None = None
        self._level, self._alive = np.zeros(0), np.zeros(0, bool)
        try:
            self._events.append(lambda: None)  # a mistyped path is said now, not at the first event
        except OSError as error:
            if not disk_is_full(error) and error.errno != errno.EBUSY:
                raise

    def write(self, answer: Answer) -> None:
        self._events.write(lambda: self._of_members(answer))

    def _of_members(self, answer: Answer) -> dict[str, Any] | None:
        """Someone who was removed while this was being judged may already have been erased from the log."""
        members: Collection[str] = answer.scores
        with suppress(ArasidError, OSError):  # a home that cannot be read has removed nobody
            members = self._members() if self._members else members
        if answer.speaker and answer.speaker not in members:
            return None
        return answer.as_dict() | {"scores": {name: own for name, own in answer.scores.items() if name in members}}

    def cover(self, block: Block) -> None:
        """Notes that `block` was listened to."""
        if self._span and (block.after_gap or abs(block.time - self._span[1]) > SEAM_S):
            self._end_span()
        if not len(block.samples):
            return
        if not self._span:
            self._level, self._alive = block.samples[0].copy(), np.zeros(block.samples.shape[1], bool)
        self._alive |= (block.samples != self._level).any(axis=0)
        self._span = self._span[0] if self._span else block.time, block.time + len(block.samples) / RATE
        if self._span[1] - self._span[0] >= SPAN_S:
            self._end_span()

    def _end_span(self) -> None:
        if self._span and self._coverage:
            (start, end), dead = map(timestamp, self._span), np.flatnonzero(~self._alive).tolist()
            self._coverage.write(lambda: {"from": start, "to": end, "channels": len(self._alive), "dead": dead})
        self._span = None

    def close(self) -> None:
        self._end_span()
        self._events.count_losses()


class _Span(msgspec.Struct, rename={"start": "from", "end": "to"}):
    start: Annotated[datetime, msgspec.Meta(tz=True)]
    end: Annotated[datetime, msgspec.Meta(tz=True)]
    channels: int
    dead: list[int]


def _spans(log_path: Path) -> Iterator[_Span]:
    decode = msgspec.json.Decoder(_Span).decode
    with suppress(FileNotFoundError), coverage_path(log_path).open("rb") as lines:
        for line in lines:
            try:
                yield decode(line.removeprefix(codecs.BOM_UTF8))
            except (msgspec.DecodeError, UnicodeDecodeError):  # torn by a power cut
                continue


def _merged_spans(spans: Iterable[_Span]) -> list[Interval]:
    return merged(((span.start.timestamp(), span.end.timestamp()) for span in spans), SEAM_S)


def covered(log_path: Path) -> list[Interval]:
    """When `listen` was running, whether or not its microphone was live: in order, in seconds since the epoch."""
    return _merged_spans(_spans(log_path))


def listened(log_path: Path, channel: int | None = None) -> list[Interval] | None:
    """As `covered`, for a live microphone on `channel`, else on any. None if that was not recorded."""
    live = (
        span
        for span in _spans(log_path)
        if len(span.dead) < span.channels and channel not in span.dead and (channel or 0) < span.channels
    )
    return _merged_spans(live) if coverage_path(log_path).exists() else None
