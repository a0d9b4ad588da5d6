"""Who a home holds recordings of, and erasing them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arasid.errors import ArasidError, require
from arasid.home.manifest import Role
from arasid.home.store import MANIFEST, Store
from arasid.study.erasure import Erased, erase_from_logs, find_logs
from arasid.study.labels import spelling

SHORTEST_ID = 4


@dataclass(frozen=True)
class ListedTake:
    """A take as `arasid list` shows it."""

    id: str
    role: Role
    speech_seconds: float
    added: str
    source: str
    fault: str
    """Why it is not used, or empty."""


@dataclass(frozen=True)
class ListedPerson:
    """A member or, failing that, a guest who was recorded for calibration."""

    name: str
    takes: tuple[ListedTake, ...]

    @property
    def member(self) -> bool:
        """Whether the person is enrolled."""
        return any(take.role == "member" for take in self.takes)

    @property
    def speech_seconds(self) -> float:
        """Enrolled speech; calibration recordings do not count."""
        return sum(take.speech_seconds for take in self.takes if take.role == "member")


def list_people(store: Store) -> list[ListedPerson]:
    """Members and then guests, each by name."""
    store.usable()  # for its warnings
    takes: dict[str, list[ListedTake]] = {}
    for entry in store.read().entries.values():
        take, fault = entry.take, store.fault(entry.take, thorough=False)
        listed = ListedTake(take.short_id, entry.role, take.speech_seconds, take.added, take.source, fault)
        takes.setdefault(entry.name, []).append(listed)
    people = [ListedPerson(name, tuple(own)) for name, own in takes.items()]
    return sorted(people, key=lambda person: (not person.member, person.name))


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
