"""Avila et al. 2.3: models for several ranges of reverberation time, chosen by a blind estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from typing import Literal, TypeAlias, get_args

import numpy as np

from arasid.embedders.statistics import enrolment_pieces, pooled_statistics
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


@stored("room", "rt60 responses")
@dataclass(frozen=True)
class Room:
    rt60: float
    responses: tuple[Array, ...]

    def copies(self, recordings: Sequence[Array]) -> list[Array]:
        """The recordings take the room's positions in turn."""
        return [reverberate(dry, response) for dry, response in zip(recordings, cycle(self.responses))]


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

    def enroll(self, copies: Sequence[Array]) -> dict[str, SpeakerModel]:
        """Each system's model of a person, from the `features` of each copy of their speech."""
        systems = {kind: calibrated.system for kind, calibrated in self.systems.items()}
        if frame_model := next(iter(systems.values())).frame_model:
            statistics = pooled_statistics(frame_model[1], copies)
            return {kind: system.enroll_statistics(*statistics) for kind, system in systems.items()}
        return {kind: system.enroll_pooled(copies) for kind, system in systems.items()}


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

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        """The conditions' own rooms take the place of a bank."""

        def features_of(pieces: Sequence[Array]) -> Array:
            found = [rows for rows in map(self.features, pieces) if len(rows)]
            require(found, "there is no speech to enrol from")
            return np.vstack(found)

        dry, needed = enrolment_pieces(recordings, 10), {rt60 for own in self.conditions for rt60 in own.rt60s}
        features = {0.0: features_of(dry)}
        features |= {room.rt60: features_of(room.copies(dry)) for room in self.rooms if room.rt60 in needed}
        return {
            f"{condition.name} {kind} {part}": array
            for condition in self.conditions
            for kind, speaker in condition.enroll([features[rt60] for rt60 in condition.rt60s]).items()
            for part, array in speaker.items()
        }

    def scorer(self, speakers: Sequence[SpeakerModel]) -> EmbeddingScorer:
        @cache  # each condition's is made when first needed
        def scorer_in(condition: str) -> EmbeddingScorer:
            prefix = f"{condition} {self.kind} "
            own = [{k.removeprefix(prefix): v for k, v in each.items() if k.startswith(prefix)} for each in speakers]
            return self._calibrated(condition).system.scorer(own)

        def score(tests: Sequence[Embedding]) -> Array:
            line = self._calibrated(tests[0].condition)
            return line.slope * scorer_in(tests[0].condition)(tests).mean(axis=2, keepdims=True) + line.offset

        return score
