"""Erasing a person, or one take of theirs, from a home and its logs."""

from collections.abc import Iterable
from pathlib import Path

from arasid.errors import ArasidError, require
from arasid.home.store import MANIFEST, Store
from arasid.study.erasure import Erased, erase_from_logs, find_logs
from arasid.study.labels import spelling

SHORTEST_ID = 4


def _check_spelling(store: Store, name: str) -> None:
    """Nothing is erased on a guess."""
    meant = spelling(name, {entry.name for entry in store.read().entries.values()}, store.path)
    require(meant == name, f"{name} is not enrolled in {store.path}, but {meant} is; spell it as enrolled")


def erase(store: Store, name: str, take_id: str | None) -> None:
    """Erases a person, or the one take of theirs whose id starts with `take_id`."""
    unknown = f"{name} is not enrolled in {store.path}"
    require(store.read().preset or (store.path / MANIFEST).exists(), unknown)
    with store.changing(verify=False) as manifest:  # which also drops what a killed enrolment left of them
        if not (entries := store.takes_of(name)):
            _check_spelling(store, name)
            raise ArasidError(unknown)
        if take_id is not None:
            start, ids = take_id.strip().lower(), ", ".join(entry.take.short_id for entry in entries)
            entries = [entry for entry in entries if entry.take.id.startswith(start) and len(start) >= SHORTEST_ID]
            require(len(entries) == 1, f"{take_id!r} is not one of {name}'s takes, which are {ids}")
        store.commit(manifest, erase=entries)


def withdraw(store: Store, name: str, logs_elsewhere: Iterable[Path]) -> Erased:
    """Erases a person from the home and then from the logs, which works too for one who was removed earlier."""
    logs, known = find_logs(store.path, logs_elsewhere), {entry.name for entry in store.read().entries.values()}
    _check_spelling(store, name)
    if enrolled := name in known or store.takes_of(name):
        erase(store, name, None)
    erased = erase_from_logs(logs, name, known - {name})
    require(enrolled or erased.events or erased.scores, f"{name} is not enrolled in {store.path}, and is in no log")
    return erased
