"""Who a home holds recordings of."""

from dataclasses import dataclass

from arasid.home.store.folder import Store
from arasid.home.store.manifest import Role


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
