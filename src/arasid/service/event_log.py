"""What `listen` leaves on the disk: a log of its answers and, beside it, a record of when it was listening.

Both hold one JSON object a line, each on the disk before the next is written.
"""

import errno
import fcntl
import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np

from arasid.arrays import RATE
from arasid.audio.capture import Block
from arasid.conversation.answers import Answer
from arasid.errors import describe
from arasid.files import PRIVATE_FILE, sync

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

    def append(self, line: bytes) -> None:
        # Opened each time, so that the file can be rotated or deleted while we listen.
        with locked(self._path, self._give_up) as file:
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

    def write(self, fields: dict[str, Any]) -> None:
        try:
            self.append(json.dumps(fields, ensure_ascii=False).encode() + b"\n")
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
    """`give_up` ends a wait for the lock."""

    def __init__(self, path: Path, give_up: threading.Event) -> None:
        self._events = _Lines(path, give_up)
        self._coverage = _Lines(coverage_path(path), give_up) if path.is_file() or not path.exists() else None
        self._span: tuple[float, float] | None = None
        self._level, self._alive = np.zeros(0), np.zeros(0, bool)
        try:
            self._events.append(b"")  # a mistyped path is said now, not at the first event
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EBUSY):
                raise

    def write(self, answer: Answer) -> None:
        self._events.write(answer.as_dict())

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
            self._coverage.write({"from": start, "to": end, "channels": len(self._alive), "dead": dead})
        self._span = None

    def close(self) -> None:
        self._end_span()
        self._events.count_losses()


class _Span(msgspec.Struct, rename={"start": "from", "end": "to"}):
    start: Annotated[datetime, msgspec.Meta(tz=True)]
    end: Annotated[datetime, msgspec.Meta(tz=True)]
    channels: int
    dead: list[int]


def listened(log_path: Path, channel: int | None = None) -> list[tuple[datetime, datetime]] | None:
    """When a live microphone (on `channel`, else on any) was listened to, in order. None if that was not recorded."""
    if not coverage_path(log_path).exists():
        return None
    spans, merged = list[_Span](), list[tuple[datetime, datetime]]()
    with coverage_path(log_path).open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # torn by a power cut
                spans.append(msgspec.json.decode(line, type=_Span))
    for span in sorted(spans, key=lambda span: span.start):
        if len(span.dead) < span.channels and channel not in span.dead and (channel or 0) < span.channels:
            if merged and span.start - merged[-1][1] <= timedelta(seconds=SEAM_S):
                merged[-1] = merged[-1][0], max(merged[-1][1], span.end)
            else:
                merged.append((span.start, span.end))
    return merged
