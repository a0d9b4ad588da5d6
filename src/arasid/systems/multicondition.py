"""Avila et al. 2.3: models for several ranges of reverberation time, chosen by a blind estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Literal, TypeAlias, get_args

import numpy as np

from arasid.arrays import Array
from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.rooms.banks import Bank
from arasid.rooms.blind import CLASS_NAMES, RoomEstimate, RoomEstimator, rt_class
from arasid.rooms.response import reverberate
from arasid.systems.base import Scorer, SpeakerModel, System, TwoStepSystem, enrolment_pieces
from arasid.systems.neural import NeuralSystem
from arasid.systems.statistical import GmmSystem, IvectorSystem, StatisticalSystem

Setup: TypeAlias = Literal["baseline", "rt-matched", "two-condition", "four-condition"]
SETUPS: tuple[Setup, ...] = get_args(Setup)


def rt_name(rt60: float) -> str:
    return f"rt{rt60:.2f}" if rt60 else "clean"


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


@dataclass(frozen=True)
class Room:
    rt60: float
    responses: tuple[Array, ...]

    def hear(self, recordings: Sequence[Array]) -> list[Array]:
        """The recordings take the room's positions in turn."""
        return [reverberate(dry, response) for dry, response in zip(recordings, cycle(self.responses))]


@dataclass(frozen=True)
class Calibrated:
    """A system, and the line that turns its scores into log-likelihood ratios so that conditions can be pooled."""

    system: GmmSystem | IvectorSystem | NeuralSystem
    slope: float
    offset: float


@dataclass(frozen=True)
class Condition:
    name: str
    rt60s: tuple[float, ...]
    systems: dict[str, Calibrated]
    """By name: gmm and ivector, which share a UBM, or neural."""


class MultiConditionSystem(System, frozen=True):
    """The recipe scores every kind and setup from one of these; `setup` and `kind` say which `scorer` uses."""

    rooms: tuple[Room, ...]
    estimator: RoomEstimator
    conditions: tuple[Condition, ...]
    setup: Setup = "four-condition"
    kind: str = "ivector"

    @property
    def rt60s(self) -> list[float]:
        return [room.rt60 for room in self.rooms]

    @property
    def _listener(self) -> TwoStepSystem:
        """All the conditions' systems hear alike, so any will do."""
        return next(iter(self.conditions[0].systems.values())).system

    @property
    def front_end(self) -> FrontEnd | None:
        return self._listener.front_end if isinstance(self._listener, StatisticalSystem) else None

    def hear(self, samples: Array) -> Array:
        return self._listener.hear(samples)

    def only(self, kind: str, setup: Setup) -> "MultiConditionSystem":
        """Just what one system and setup need, for export."""
        guesses = [true_room(rt60) for rt60 in (0.0, *self.rt60s)]
        used = {select(setup, room, self.rt60s) for room in guesses}
        kept = tuple(Condition(c.name, c.rt60s, {kind: c.systems[kind]}) for c in self.conditions if c.name in used)
        return MultiConditionSystem(self.rooms, self.estimator, kept, setup, kind)

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        """The conditions' own rooms take the place of a bank."""
        dry = list(enrolment_pieces(recordings, 10))
        require(dry, "there is no audio to enrol from")
        needed = {rt60 for condition in self.conditions for rt60 in condition.rt60s}
        heard = {0.0: np.vstack([self.hear(piece) for piece in dry])}
        require(len(heard[0.0]), "there is no speech to enrol from")
        for room in (room for room in self.rooms if room.rt60 in needed):
            heard[room.rt60] = np.vstack([self.hear(piece) for piece in room.hear(dry)])
        return {
            f"{condition.name} {kind} {part}": array
            for condition in self.conditions
            for kind, calibrated in condition.systems.items()
            for part, array in calibrated.system.pooled_voice([heard[rt60] for rt60 in condition.rt60s]).items()
        }

    def condition_scorers(self, voices: Sequence[SpeakerModel]) -> Callable[[str, str], Scorer]:
        """Gives the calibrated `heard_scorer` of a condition and a kind, made when first asked for."""

        @cache
        def scorer(name: str, kind: str) -> Scorer:
            calibrated = next(condition for condition in self.conditions if condition.name == name).systems[kind]
            prefix = f"{name} {kind} "
            own = [{k.removeprefix(prefix): v for k, v in voice.items() if k.startswith(prefix)} for voice in voices]
            score = calibrated.system.heard_scorer(own)
            return lambda heard: None if (raw := score(heard)) is None else calibrated.slope * raw + calibrated.offset

        return scorer

    def scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        scorers = self.condition_scorers(voices)

        def score(samples: Array) -> Array | None:
            name = select(self.setup, self.estimator.estimate(samples), self.rt60s)
            return scorers(name, self.kind)(self.hear(samples))

        return score
