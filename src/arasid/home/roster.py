"""Who a home holds recordings of."""

from dataclasses import dataclass

from arasid.home.store.folder import Store
from arasid.home.store.manifest import Origin, Role, Take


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
    origin: Origin | None


@dataclass(frozen=True)
class ListedPerson:
    """A member, a known guest, or a guest who was only recorded for calibration."""

    name: str
    takes: tuple[ListedTake, ...]
    id: str
    kind: Role

    @property
    def member(self) -> bool:
        """Whether the person is enrolled as one."""
        return self.kind == "member"

    @property
    def speech_seconds(self) -> float:
        """Enrolled speech; calibration recordings do not count."""
        return sum(take.speech_seconds for take in self.takes if take.role != "calibration")


def list_people(store: Store) -> list[ListedPerson]:
    """Members and then guests, each by name."""

    def listed(take: Take, role: Role) -> ListedTake:
        fault = store.fault(take, thorough=False)
        return ListedTake(take.short_id, role, take.speech_seconds, take.added, take.source, fault, take.origin)

    store.usable()  # for its warnings
    people = []
    for own in store.read().people:
        takes = [listed(take, own.kind) for take in own.takes] + [listed(t, "calibration") for t in own.calibration]
        people.append(ListedPerson(own.name, tuple(takes), own.id, own.kind))
    return sorted(people, key=lambda person: not person.member)
