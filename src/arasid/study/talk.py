"""Talk time, turns, and who speaks after whom."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from arasid.formats.records import Record

TURN_PAUSE_S = 2  # one person's answers that lie closer than this are one turn
REPLY_S = 10  # a turn that starts later than this after the last follows nobody
SET_BACK_S, MOST_VOICES = 120, 1000

GUESTS, UNNAMED = "unknown", "undecided"
"""The rows of those who have no name. They are decisions, so no member can be called so."""


@dataclass
class Talk:
    """One row of a period. `after` counts these turns by who spoke before."""

    seconds: float = 0.0
    turns: int = 0
    after: Counter[str] = field(default_factory=Counter)

    @property
    def mean_turn(self) -> float | None:
        return self.seconds / self.turns if self.turns else None


@dataclass
class Period:
    """A file, a local day or an hour. `talk` has the members by name, then `GUESTS` and `UNNAMED`."""

    label: str
    talk: dict[str, Talk]
    not_listening: float | None
    """Seconds; None for a recording. A period in which nothing was listening at all has no `talk`."""

    @cached_property
    def _seconds(self) -> float:
        return sum(talk.seconds for talk in self.talk.values())

    def share(self, who: str) -> float:
        """Of all the talk in this period."""
        return self.talk[who].seconds / (self._seconds or 1)


def in_order(rows: Iterable[str]) -> list[str]:
    """The members by name, then `GUESTS` and `UNNAMED`."""
    return sorted(set(rows), key=lambda who: (who == UNNAMED, who == GUESTS, who))


def total(periods: Sequence[Period]) -> Period:
    """Of periods that do not overlap."""
    sums: dict[str, Talk] = defaultdict(Talk)
    for who, talk in (row for period in periods for row in period.talk.items()):
        sums[who].seconds += talk.seconds
        sums[who].turns += talk.turns
        sums[who].after.update(talk.after)
    deaf = [period.not_listening for period in periods if period.not_listening is not None]
    return Period("in all", {who: sums[who] for who in in_order(sums)}, sum(deaf) if deaf else None)


class Tally:
    """A period while it is being added up."""

    def __init__(self) -> None:
        self.talk: dict[str, Talk] = defaultdict(Talk)
        self.members: dict[str, float | None] = {}

    def rows(self, members: Iterable[str] = ()) -> dict[str, Talk]:
        """Members who said nothing get a row of zeros."""
        return {who: self.talk[who] for who in in_order([*members, *self.members, *self.talk, GUESTS, UNNAMED])}


class Floor:
    """Turn-taking in one recording or room. Answers come roughly in order of time, and may overlap."""

    def __init__(self) -> None:
        self._latest: dict[object, tuple[float, float]] = {}
        self._holder: object = None
        self._holders_row, self._since, self._until = UNNAMED, -inf, -inf

    def take(self, record: Record, start: float, end: float, tally: Tally) -> tuple[str, float]:
        """Counts a turn if this begins one. Returns its row, and the moment from which its time is not yet counted."""
        row = record.speaker or (GUESTS if record.decision == "unknown" else UNNAMED)
        voice = record.speaker or (row, record.voice)
        tally.members.update(record.scores)
        if start < self._since - SET_BACK_S or len(self._latest) > MOST_VOICES:
            self._latest, self._until = {}, -inf
        began, ended = self._latest.get(voice, (inf, -inf))
        self._since = start
        if began <= start <= ended + (TURN_PAUSE_S if voice == self._holder else 0.01):
            start, end = (ended if ended > start else start), (ended if ended > end else end)
        else:
            began, talk = start, tally.talk[row]
            talk.turns += 1
            if voice != self._holder and start - self._until <= REPLY_S:
                talk.after[self._holders_row] += 1
        self._latest[voice] = began, end
        if end >= self._until:
            self._holder, self._holders_row, self._until = voice, row, end
        return row, start
