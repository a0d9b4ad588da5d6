"""Avila et al. 2.3: models for several ranges of reverberation time, chosen by a blind estimate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, cycle, islice
from typing import Literal, TypeAlias, get_args

import numpy as np

from arasid.embedders.statistics import enrolment_pieces
from arasid.embedders.takes import Arrays, Takes, summed, with_speech
from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.rooms.banks import Bank
from arasid.rooms.blind import CLASS_NAMES, RoomEstimate, RoomEstimator, rt_class
from arasid.rooms.response import reverberate, rt_name
from arasid.storage.names import stored
from arasid.systems.base import Embedding, EmbeddingScorer, SpeakerModel, System
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import Array

Setup: TypeAlias = Literal["baseline", "rt-matched", "two-condition", "four-condition"]
SETUPS: tuple[Setup, ...] = get_args(Setup)


def condition_ranges(rt60s: Sequence[float]) -> dict[str, tuple[float, ...]]:
    """Every condition that some setup uses, and the reverberation times that it is trained and enrolled in."""
    ranges = {rt_name(rt60): (rt60,) for rt60 in (0.0, *rt60s)}
    classes = {name: tuple(t for t in rt60s if rt_class(t) == index) for index, name in enumerate(CLASS_NAMES)}
    return {name: times for name, times in classes.items() if times} | ranges | {"reverberant": tuple(rt60s)}


def select(setup: Setup, room: RoomEstimate, rt60s: Sequence[float]) -> str:
    """The name of the condition whose models `setup` uses in this room."""
    if setup == "rt-matched":
        return rt_name(min((0.0, *rt60s), key=lambda rt60: abs(rt60 - room.rt60)))
    if setup == "two-condition" and room.reverberant:
        return "reverberant"
    if setup == "four-condition":
        return CLASS_NAMES[min(sorted({0, *map(rt_class, rt60s)}), key=lambda index: abs(index - room.rt_class))]
    return "clean"


def true_room(rt60: float) -> RoomEstimate:
    """What a perfect estimator would say."""
    return RoomEstimate(rt60, rt60 > 0, rt_class(rt60))


def _within(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix} {name}": array for name, array in arrays.items()}


def _part(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `_within`."""
    return {name.removeprefix(f"{prefix} "): array for name, array in arrays.items() if name.startswith(f"{prefix} ")}


@stored("room", "rt60 responses")
@dataclass(frozen=True)
class Room:
    rt60: float
    responses: tuple[Array, ...]

    def copies(self, recordings: Sequence[Array], start: int = 0) -> list[Array]:
        """The recordings take the room's positions in turn, from number `start`."""
        return list(map(reverberate, recordings, islice(cycle(self.responses), start, None)))


@stored("calibrated", "system slope offset")
@dataclass(frozen=True)
class Calibrated:
    """A system, and the line that turns its scores into log-likelihood ratios so that conditions can be pooled."""

    system: System
    slope: float
    offset: float


@stored("condition", "name rt60s systems")
@dataclass(frozen=True)
class Condition:
    name: str
    rt60s: tuple[float, ...]
    systems: dict[str, Calibrated]
    """By name. All of them, in every condition, have the same `features`; and these have one UBM, if any."""

    def sums(self, features: dict[float, Array]) -> Arrays:
        """What all of the systems enrol from, given the `features` of some speech at each reverberation time."""
        system = next(iter(self.systems.values())).system
        return _within(self.name, system.pooled_sums([features[rt60] for rt60 in self.rt60s]))

    def enroll(self, sums: Arrays) -> SpeakerModel:
        """Each system's model of a person, from every condition's `sums`."""
        own, speaker = _part(self.name, sums), SpeakerModel()
        for kind, calibrated in self.systems.items():
            speaker |= _within(f"{self.name} {kind}", calibrated.system.enroll_sums(own))
        return speaker


@stored("multi-condition", "rooms estimator conditions setup kind")
@dataclass(frozen=True)
class MultiConditionSystem(System):
    """Holds every kind of system that was trained, for every setup. `kind` and `setup` say which it uses."""

    rooms: tuple[Room, ...]
    estimator: RoomEstimator
    conditions: tuple[Condition, ...]
    setup: Setup = "four-condition"
    kind: str = "ivector"

    @property
    def name(self) -> str:
        return "multicondition"

    @property
    def rt60s(self) -> list[float]:
        return [room.rt60 for room in self.rooms]

    def _calibrated(self, condition: str) -> Calibrated:
        return next(own for own in self.conditions if own.name == condition).systems[self.kind]

    @property
    def frame_model(self) -> tuple[FrontEnd, Gmm] | None:
        return self._calibrated("clean").system.frame_model

    @property
    def vectors(self) -> VectorSystem | None:
        return self._calibrated("clean").system.vectors

    @property
    def variants(self) -> dict[tuple[str, str], System]:
        kinds = self.conditions[0].systems
        return {(kind, setup): replace(self, kind=kind, setup=setup) for kind in kinds for setup in SETUPS}

    def features(self, samples: Array) -> Array:
        return self._calibrated("clean").system.features(samples)

    def condition_in(self, room: RoomEstimate) -> str:
        return select(self.setup, room, self.rt60s)

    def embed_features(self, tests: Sequence[Array], condition: str = "") -> list[Embedding]:
        condition = condition or "clean"
        return [Embedding(own.values, condition) for own in self._calibrated(condition).system.embed_features(tests)]

    def embed(self, samples: Array) -> Embedding | None:
        if len(features := self.features(samples)) == 0:
            return None
        return self.embed_features([features], self.condition_in(self.estimator.estimate(samples)))[0]

    def for_setup(self, name: str) -> System:
        """`name` is a setup, of the last kind of system unless it starts with another and a dash."""
        kinds = list(self.conditions[0].systems)
        choices = {f"{kind}-{setup}": (kind, setup) for kind in kinds for setup in SETUPS}
        choices |= {setup: (kinds[-1], setup) for setup in SETUPS}
        require(name in choices, f"cannot export {name!r}; choose from {', '.join(choices)}")
        kind, setup = choices[name]
        used = {select(setup, true_room(rt60), self.rt60s) for rt60 in (0.0, *self.rt60s)}
        kept = tuple(Condition(c.name, c.rt60s, {kind: c.systems[kind]}) for c in self.conditions if c.name in used)
        return MultiConditionSystem(self.rooms, self.estimator, kept, setup, kind)

    def _sums(self, start: int, recordings: Sequence[Array]) -> Arrays:
        """Of each condition, and the number of pieces. `start` pieces came before these."""
        dry, needed = enrolment_pieces(recordings, 10), {rt60 for own in self.conditions for rt60 in own.rt60s}
        heard = chain([(0.0, dry)], ((own.rt60, own.copies(dry, start)) for own in self.rooms if own.rt60 in needed))
        found = {rt60: [rows for rows in map(self.features, pieces) if len(rows)] for rt60, pieces in heard}
        if not all(found.values()):
            return {}
        features, sums = {rt60: np.vstack(rows) for rt60, rows in found.items()}, {"pieces": np.array(len(dry))}
        return sums | {name: array for own in self.conditions for name, array in own.sums(features).items()}

    def enroll_takes(self, takes: Takes, bank: Bank) -> SpeakerModel:
        """The conditions' own rooms take the place of a bank."""

        def each() -> Iterator[Arrays]:
            start = 0
            for take in takes.apart():
                yield (sums := take.derived("conditions", partial(self._sums, start), start))
                start += int(sums.get("pieces", 0))

        total = summed(with_speech(each()))
        return {name: array for condition in self.conditions for name, array in condition.enroll(total).items()}

    def scorer(self, speakers: Sequence[SpeakerModel]) -> EmbeddingScorer:
        @cache  # each condition's is made when first needed
        def scorer_in(condition: str) -> EmbeddingScorer:
            own = [_part(f"{condition} {self.kind}", speaker) for speaker in speakers]
            return self._calibrated(condition).system.scorer(own)

        def score(tests: Sequence[Embedding]) -> Array:
            line = self._calibrated(tests[0].condition)
            return line.slope * scorer_in(tests[0].condition)(tests).mean(axis=2, keepdims=True) + line.offset

        return score
