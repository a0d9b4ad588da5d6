"""Erasing a person, or one take of theirs, from a home and its logs, and saying what is left of them."""

import logging
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from arasid.errors import ArasidError, describe, require
from arasid.formats.labels import folded, spelling
from arasid.home.enrolment.adding import clean_name
from arasid.home.store.folder import Store, UnfinishedError
from arasid.home.store.manifest import Entry
from arasid.home.store.reading import CHOICE, MANIFEST
from arasid.home.store.takes import audio_name, read_records, stored_ids, subject
from arasid.study.erasure import erase_from_logs, find_logs, left_beside, naming, unfinished_copies
from arasid.study.log_lines import Erased, Leaver

log = logging.getLogger(__name__)

SHORTEST_ID = 4
LONGEST_NOTE_BYTES = 1 << 22


def _stored_entries(store: Store) -> list[Entry]:
    """As the list has them, and as the records do."""
    both = *store.read().entries.values(), *(record.entry for record in read_records(store.path).values())
    return list(dict.fromkeys(both))


def _members(store: Store) -> set[str]:
    return {entry.name for entry in _stored_entries(store) if entry.role == "member"}


def _leaver(store: Store, name: str) -> Leaver:
    return Leaver(name, _members(store) - {name})


def _takes(store: Store, name: str) -> list[Entry]:
    """A calibration guest was named by a folder, so any spelling is theirs unless another member could be meant."""
    spellings = {entry.name for entry in _stored_entries(store) if folded(entry.name) == folded(name)}
    if namesakes := {member for member in _members(store) & spellings if clean_name(member) != name}:
        spellings = {own for own in spellings if clean_name(own) == name}
        if not spellings:  # nothing is erased on a guess
            meant = spelling(name, namesakes, store.path)
            raise ArasidError(f"{name} is not enrolled in {store.path}, but {meant} is; spell it as enrolled")
    return [entry for own in sorted(spellings) for entry in store.takes_of(own)]


def _erase_takes(store: Store, name: str, take_id: str | None = None) -> bool:
    """Whether there were any."""
    if not (store.read().preset or (store.path / MANIFEST).exists()):
        return False
    with store.changing(verify=False):  # which also drops what a killed enrolment left of them
        if (entries := _takes(store, name)) and take_id is not None:
            start, ids = take_id.strip().lower(), ", ".join(entry.take.short_id for entry in entries)
            entries = [entry for entry in entries if entry.take.id.startswith(start) and len(start) >= SHORTEST_ID]
            require(len(entries) == 1, f"{take_id!r} is not one of {name}'s takes, which are {ids}")
        if entries:
            store.erase(entries)
    return bool(entries)


def _drop_unfinished_copies(store: Store, elsewhere: Sequence[Path] = ()) -> list[str]:
    """Gives the cause for each that stays."""
    failures = []
    for path in unfinished_copies(store.path, elsewhere):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            failures.append(describe(error))
    return failures


def _text_of(path: Path) -> str:
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and path.stat().st_size <= LONGEST_NOTE_BYTES:
            return path.read_text(encoding="utf-8")
    return ""


def _remains(store: Store, leaver: Leaver, logs: Sequence[Path]) -> Iterator[str]:
    """What the home is known to hold of someone who has been erased."""
    entries, name = _stored_entries(store), leaver.name
    for other in sorted({entry.name for entry in entries if leaver.is_mentioned_in(entry.name)}):
        yield f"{other!r} is taken for someone else, and is kept"
    for entry in entries:
        if leaver.is_mentioned_in(entry.take.source):
            yield f"{subject(entry)} still has {name} in the name of the file that it came from, {entry.take.source}"
    if leaver.is_mentioned_in(source := store.read().model_source) and source.startswith("/"):
        yield f"{MANIFEST} still has {name} in the path that the model came from, {source}"
    for take_id in sorted(stored_ids(store.path, ".wav") - {entry.take.id for entry in entries}):
        yield f"{store.path / audio_name(take_id)} belongs to nobody, and may be {name}'s; listen to it"
    for path in sorted(store.path.glob("*")):
        foreign = path.name not in (MANIFEST, CHOICE) and ".coverage" not in path.suffixes and path.is_file()
        if foreign and path.resolve() not in logs and leaver.is_mentioned_in(f"{path.name} {_text_of(path)}"):
            yield f"{path} still names {name}; it is not one of arasid's files, and is yours to clear"


def _still_logged(store: Store, leaver: Leaver, logs: Sequence[Path]) -> str:
    if not (remark := next(naming(logs, leaver), None)):
        return ""
    command = shlex.join(["arasid", "remove", leaver.name, "--logs", "--home", str(store.path)])
    return f"{remark}; to erase them from the logs too, run: {command}"


def erase(store: Store, name: str, take_id: str | None) -> None:
    """Erases a person, or the one take of theirs whose id starts with `take_id`. What is left is logged."""
    enrolled, leaver = _erase_takes(store, name, take_id), _leaver(store, name)
    if any(leaver.is_called(entry.name) for entry in _stored_entries(store)) and take_id is not None:
        return
    failures, logs = _drop_unfinished_copies(store), find_logs(store.path)
    logged = _still_logged(store, leaver, logs)
    require(enrolled, "; ".join(filter(None, [f"{name} is not enrolled in {store.path}", logged])))
    for remark in filter(None, [*failures, *_remains(store, leaver, logs), logged]):
        log.warning("%s", remark)


def withdraw(store: Store, name: str, logs_elsewhere: Iterable[Path]) -> Erased:
    """Erases a person from the home and then from the logs, which works too for one who was removed earlier."""
    logs = find_logs(store.path, elsewhere := list(logs_elsewhere))
    failures = _drop_unfinished_copies(store, elsewhere)
    try:
        enrolled = _erase_takes(store, name)
    except (OSError, UnfinishedError) as error:
        raise ArasidError(f"{describe(error)}. {name} is still in the logs, until you run this again") from None
    erased, undone = erase_from_logs(logs, leaver := _leaver(store, name))
    failures += undone
    known = enrolled or erased.events or erased.scores or erased.torn
    for remark in naming(left_beside(elsewhere, logs), leaver):
        log.warning("%s, and is not named like a rotation; if it is this home's, add it with --log", remark)
    require(known or failures, f"{name} is not enrolled in {store.path}, and is in no log")
    for remark in _remains(store, leaver, logs):
        log.warning("%s", remark)
    done = f"{name}'s recordings are erased, but" if enrolled else f"{name} is not enrolled in {store.path}, and"
    require(not failures, f"{done} not every log is cleared: {'; '.join(failures)}. Mend that, and run this again")
    return erased
