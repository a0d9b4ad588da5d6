"""A person's speech as enrolment sees it, so that a home can remember the work that was done on each take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, TypeAlias

from arasid.errors import require
from arasid.util.arrays import Array

Arrays: TypeAlias = dict[str, Array]
Derivation: TypeAlias = Callable[[Sequence[Array]], Arrays]
"""Takes recordings, each shaped (samples,)."""


class Takes(Protocol):
    """One or more takes of one person, oldest first."""

    def apart(self) -> Sequence["Takes"]:
        """Each take by itself."""

    def opening(self, seconds: float) -> "Takes":
        """The first takes, as many as hold this much speech. A later one then changes nothing that is made of them."""

    def derived(self, kind: str, make: Derivation, setting: object = "") -> Arrays:
        """What `make` gives for the recordings. It may depend only on them, the model and `setting`."""


@dataclass(frozen=True)
class OneTake:
    """Recordings that are enrolled together and once, so that nothing is remembered."""

    recordings: Sequence[Array]

    def apart(self) -> Sequence[Takes]:
        return [self]

    def opening(self, seconds: float) -> Takes:
        return self

    def derived(self, kind: str, make: Derivation, setting: object = "") -> Arrays:
        return make(self.recordings)


def with_speech(each: Iterable[Arrays]) -> Iterator[Arrays]:
    """Leaves out what is empty, as a take without speech gives. Not all may be."""
    found = False
    for arrays in filter(None, each):
        found = True
        yield arrays
    require(found, "there is no speech to enrol from")


def each_take(takes: Takes, kind: str, make: Derivation) -> Iterator[Arrays]:
    """What `make` gives for each take that has speech."""
    return with_speech(take.derived(kind, make) for take in takes.apart())


def summed(each: Iterable[Arrays]) -> Arrays:
    """Array by array, with only the total in memory."""
    return reduce(lambda total, more: {name: array + more[name] for name, array in total.items()}, each)
