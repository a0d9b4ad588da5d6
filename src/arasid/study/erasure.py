"""Erasing a person from event logs, beside a running `listen`."""

import codecs
import io
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import msgspec

from arasid.errors import require
from arasid.files import PRIVATE_FILE, atomic_file
from arasid.service.event_log import locked
from arasid.study.labels import folded
from arasid.study.records import log_bytes
from arasid.study.uptime import unrotated

PACKED = (".bz2", ".xz", ".zst", ".zip", ".lz4")


@dataclass
class Erased:
    """What went from the logs."""

    logs: int = 0
    events: int = 0
    """In which the person was named."""
    scores: int = 0
    """Of the person, in other people's events."""
    torn: int = 0
    """Lines that could not be read, and so may have been theirs."""


class _Cleaner:
    """Gives the lines of one log as they are to be kept, and counts the rest."""

    def __init__(self, is_them: Callable[[str], bool]) -> None:
        self._is_them, self.erased = is_them, Erased(logs=1)
        self._answers = self._foreign = False

    @property
    def is_log(self) -> bool:
        return self._answers or not self._foreign

    def kept(self, line: bytes) -> bytes:
        try:
            event = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=dict)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if text := line.strip(b"\0 \t\r\n"):
                self.erased.torn += 1
                self._foreign |= not text.startswith(b'{"') or b"\r" in text
            return b""
        self._answers |= "decision" in event
        scores = event["scores"] if isinstance(event.get("scores"), dict) else {}
        if isinstance(speaker := event.get("speaker"), str) and self._is_them(speaker):
            self.erased.events += 1
            return b""
        if not any(map(self._is_them, scores)):
            return line
        self.erased.scores += 1
        event["scores"] = {name: score for name, score in scores.items() if not self._is_them(name)}
        return msgspec.json.format(msgspec.json.encode(event), indent=0) + b"\n"


def _rewrite(path: Path, is_them: Callable[[str], bool]) -> Erased:
    """The lock is taken only for the last lines, so that a long log does not hold up the listening."""
    cleaner = _Cleaner(is_them)
    with path.open("rb") as old, ExitStack() as held, atomic_file(path, durable=True) as new:
        status, unfinished = os.fstat(old.fileno()), b""
        new.touch(mode=PRIVATE_FILE)
        with log_bytes(old, path) as lines, new.open("wb") as file, log_bytes(file, path, "wb") as kept:
            for line in lines:
                if not line.endswith(b"\n"):
                    unfinished = line
                    break
                kept.write(cleaner.kept(line))
            now = os.fstat(held.enter_context(locked(path)).fileno())
            same = os.path.samestat(status, now) and now.st_size >= old.tell()
            require(same, f"{path} was rotated while it was being rewritten; run this again")
            kept.writelines(map(cleaner.kept, io.BytesIO(unfinished + lines.read())))
        require(cleaner.is_log, f"{path} is not an event log in UTF-8, and was left as it is")
        new.chmod(status.st_mode & 0o777)
        with suppress(PermissionError):  # after sudo, the service must still be able to write
            os.chown(new, status.st_uid, status.st_gid)
    return cleaner.erased


def find_logs(home: Path, elsewhere: Iterable[Path] = ()) -> list[Path]:
    """The home's logs and those named, with what they were rotated into. Coverage files hold no names."""
    found = [path for path in home.glob("*.jsonl*") if not path.name.startswith(".")]
    for log in elsewhere:
        require(log.is_file(), f"{log} is not a file")
        found += [log, *(path for path in log.parent.iterdir() if unrotated(path).name == log.name)]
    for path in found:
        require(path.suffix not in PACKED, f"cannot rewrite {path}; unpack or delete it, and run this again")
    return sorted({path.resolve() for path in found if ".coverage" not in path.name and path.is_file()})


def erase_from_logs(logs: Iterable[Path], name: str, others: Collection[str]) -> Erased:
    """Drops the person's events, and their score from all the rest. Any letter case is theirs but that of `others`."""
    is_them = cache(lambda other: folded(other) == folded(name) and other not in others)
    return Erased(*map(sum, zip(*(astuple(_rewrite(path, is_them)) for path in logs), strict=True)))
