"""Erasing a person from event logs, beside a running `listen`."""

import io
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import astuple
from pathlib import Path

from arasid.errors import ArasidError, describe, require
from arasid.formats.event_log import locked
from arasid.formats.records import log_bytes
from arasid.formats.rotation import PACKED, origins
from arasid.study.log_lines import Cleaner, Erased, Leaver
from arasid.util.files import PRIVATE_FILE, atomic_file, disk_is_full, overwrite, partial_files, partial_target

__all__ = ["Erased", "erase_from_logs", "find_logs", "left_beside", "naming", "unfinished_copies"]

log = logging.getLogger(__name__)

HOME_LOGS = "*.jsonl*"
BATCH_BYTES = 1 << 18


def _with_targets(logs: Iterable[Path]) -> set[Path]:
    """A link's rotations may be beside either end of it."""
    return {end for path in logs for end in (path, path.resolve()) if end.parent.is_dir()}


def _log_files(paths: Iterable[Path]) -> list[Path]:
    """Coverage files hold no names."""
    return sorted({path.resolve() for path in paths if ".coverage" not in path.suffixes and path.is_file()})


def _in_home(home: Path) -> list[Path]:
    return [path for path in home.rglob(HOME_LOGS) if not path.name.startswith(".")]


def _rotations(logs: Iterable[Path]) -> list[Path]:
    return [path for own in _with_targets(logs) for path in own.parent.iterdir() if own.name in origins(path.name)]


def find_logs(home: Path, elsewhere: Sequence[Path] = ()) -> list[Path]:
    """The home's logs and those named, with what they were rotated into."""
    for path in elsewhere:
        require(not path.is_dir() and _log_files(_rotations([path])), f"{path} is not a file")
    own = _in_home(home)
    return _log_files([*own, *_rotations([*filter(Path.is_symlink, own), *elsewhere])])


def unfinished_copies(home: Path, elsewhere: Sequence[Path] = ()) -> list[Path]:
    """What killed erasures left, which holds everyone but the person whom they were erasing."""
    found = [path for path in partial_files(home) if partial_target(path).match(HOME_LOGS)]
    for own in _with_targets([*filter(Path.is_symlink, _in_home(home)), *elsewhere]):
        found += [p for p in partial_files(own.parent, deep=False) if own.name in origins(partial_target(p).name)]
    return found


def left_beside(elsewhere: Sequence[Path], logs: Sequence[Path]) -> list[Path]:
    """Files named like these logs, which may be copies or may be another home's."""
    beside = ((path, own) for own in _with_targets(elsewhere) for path in own.parent.iterdir())
    alike = (path for path, own in beside if path.name.startswith(own.stem) and own.suffix in ("", *path.suffixes))
    return [path for path in _log_files(alike) if path not in logs]


def _survey(path: Path, leaver: Leaver) -> Cleaner:
    """Reads until the file is known to be a log that holds the person, or else to its end."""
    require(path.suffix not in PACKED, f"{path} is packed; unpack or delete it")
    cleaner = Cleaner(leaver)
    with path.open("rb") as file, log_bytes(file, path) as lines:
        for line in lines:
            cleaner.kept(line)
            if cleaner.found and cleaner.has_answers:
                break
    return cleaner


def naming(logs: Iterable[Path], leaver: Leaver) -> Iterator[str]:
    """A remark on each log that holds the person, or of which that cannot be told."""
    for path in logs:
        try:
            cleaner = _survey(path, leaver)
            found, doubtful = cleaner.found, cleaner.doubtful or (cleaner.mentions and not cleaner.is_log)
        except (ArasidError, OSError, UnicodeError):
            found, doubtful = False, True
        if found or doubtful:
            yield f"the log {path} {'still names' if found else 'may still name'} {leaver.name}"


def _replace(path: Path, cleaner: Cleaner) -> None:
    """The lock is taken only for the last lines, so that a long log does not hold up the listening."""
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
            require(same, f"{path} was rotated while it was being rewritten")
            kept.writelines(map(cleaner.kept, io.BytesIO(unfinished + lines.read())))
        new.chmod(status.st_mode & 0o777)
        with suppress(PermissionError):  # after sudo, the service must still be able to write
            os.chown(new, status.st_uid, status.st_gid)


def _blank(length: int) -> bytes:
    return b" " * (length - 1) + b"\n" if length > 0 else b""


def _close_up(path: Path, cleaner: Cleaner) -> None:
    """Moves the kept lines towards the file's start, which needs no room.

    Lines are blanked where they were only once they are on the disk where they go. So a kill may leave one batch
    twice, and a blank gap.
    """
    with locked(path), path.open("rb") as old, path.open("r+b", 0) as new:
        written = moved = 0
        kept = b""
        while batch := old.readlines(BATCH_BYTES):
            kept += b"".join(map(cleaner.kept, batch))
            end, read = written + len(kept), old.tell()
            if end > read and old.peek(1):  # it would cover lines that are still to be read
                continue
            if end >= moved:
                overwrite(new.fileno(), written, kept + _blank(read - end))
            else:
                overwrite(new.fileno(), written, kept)
                overwrite(new.fileno(), moved, _blank(read - moved))
            written, moved, kept = end, read, b""
            old.seek(max(read, end))
        new.truncate(written)
        os.fsync(new.fileno())


def _clean(path: Path, leaver: Leaver) -> Cleaner:
    """A log without the person is not written to."""
    with suppress(PermissionError), locked(path):  # waits for an answer that was judged before the removal
        pass
    cleaner = _survey(path, leaver)
    require(cleaner.is_log, f"{path} is not an event log in UTF-8, and was left as it is")
    if cleaner.found:
        try:
            _replace(path, cleaner := Cleaner(leaver))
        except OSError as error:
            if not disk_is_full(error) or path.suffix == ".gz":
                raise
            _close_up(path, cleaner := Cleaner(leaver))
    return cleaner


def erase_from_logs(logs: Iterable[Path], leaver: Leaver) -> tuple[Erased, list[str]]:
    """Drops the person's events, and their score from all the rest. Also gives the cause for each log not done."""
    counts, failures = [], []
    for path in sorted(logs, key=lambda path: path.suffix == ".gz"):  # these need room, which the others may free
        try:
            cleaner = _clean(path, leaver)
        except ArasidError as error:
            failures.append(str(error))
        except (OSError, UnicodeError) as error:
            failures.append(f"{path}: {getattr(error, 'strerror', None) or describe(error)}")
        else:
            counts.append(astuple(cleaner.erased))
            if cleaner.doubtful:
                failures.append(f"{path} has names that are not in UTF-8, and may be theirs; save it as UTF-8")
            if cleaner.mentions:
                remark = "%s still has %s in other text, such as a file's name; lines: %d"
                log.warning(remark, path, leaver.name, cleaner.mentions)
    return Erased(*map(sum, zip(*counts, strict=True))), failures
