"""Background speakers' takes, as people might give them to `enroll`: of one person, and of two."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import soxr

from arasid.frontend.quality import without_long_pauses
from arasid.recipe.data.datadir import Utterance, by_speaker, read_data_dir
from arasid.recipe.data.sources import load
from arasid.recipe.data.speakers import sessions_of, total_seconds
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.rooms.statistical import statistical_response
from arasid.util.arrays import RATE, Array, seeded
from benchmarks.common.conditions import Talker
from benchmarks.common.turns import dry_tracks

PEOPLE, PAIRS, CONVERSATIONS, ROOMS = 36, 150, 12, 4
FIRST_S, LATER_S = 26, 14
MOODS = {"neutral": "_NEU_", "angry": "_ANG_", "sad": "_SAD_"}  # in CREMA-D's names

Key = tuple[str, str]
"""A person, and which of their takes."""


def _speech(utterances: Sequence[Utterance], seconds: float) -> Array:
    parts: list[Array] = []
    for utterance in utterances:
        if sum(map(len, parts)) < seconds * RATE:
            parts.append(without_long_pauses(load(utterance)))
    return np.concatenate(parts)[: round(seconds * RATE)]


def _across_room(tracks: Sequence[Array], room: int, rng: np.random.Generator) -> Array:
    """Each track from a seat of its own, in one of a few rooms, each with its own machine."""
    rt60 = np.linspace(0.3, 0.9, ROOMS)[room]
    heard = (reverberate(track, statistical_response(rng, rt60, rng.uniform(-7, 3))) for track in tracks)
    mixture = sum(own / own.std() for own in heard)
    return 0.03 * add_noise(mixture, machine_noise(seeded("room", room), len(mixture)), 20).astype(np.float32)


def _takes_of(utterances: Sequence[Utterance], number: int) -> dict[str, Array]:
    """The later take is from another day, where there is one."""
    first, *others = sessions_of(utterances)
    first, later = (first, others[0]) if others else (first[: 2 * len(first) // 3], first[2 * len(first) // 3 :])
    if any(MOODS["angry"] in own.id for own in first):  # or a take would be one sentence, said six times
        first, later = ([own[row] for row in seeded(number).permutation(len(own))] for own in (first, later))
    takes = {"first": _speech(first, FIRST_S), "later": _speech(later, LATER_S)}
    takes["far"] = _across_room([takes["later"]], number % ROOMS, seeded("seat", number))
    if number % 3 == 0:
        takes["telephone"] = soxr.resample(soxr.resample(takes["later"], RATE, 8000), 8000, RATE)
    for turn, (mood, mark) in enumerate(MOODS.items()):
        if own := [utterance for utterance in utterances if mark in utterance.id]:
            takes[mood] = _speech(own[4 * turn :] + own[: 4 * turn], LATER_S)
    if "angry" in takes:  # an actor's furthest moods
        by_level = sorted(utterances, key=lambda own: load(own).std())
        takes["shouts and murmurs"] = np.concatenate([_speech(by_level[::step], LATER_S) for step in (-1, 1)])
    return takes


def takes_in(data: Path) -> Iterator[tuple[Key, Array]]:
    """Each person's takes, and some pairs' conversations across a room."""
    people = {name: own for name, own in by_speaker(read_data_dir(data)).items() if total_seconds(own) > 30}
    rng, earlier = seeded(data.name), None
    for number, name in enumerate(rng.permutation(list(people))[:PEOPLE].tolist()):
        takes = _takes_of(people[name], number)
        yield from (((name, kind), samples) for kind, samples in takes.items())
        talker = Talker(takes["first"], takes["first"][: LATER_S * RATE])
        if earlier and number <= CONVERSATIONS:
            tracks = dry_tracks({"one": earlier, "other": talker}, rng).values()
            yield (name, "conversation"), _across_room([*tracks], number % ROOMS, rng)
        earlier = talker


def one_person(keys: Sequence[Key]) -> Iterator[tuple[Key, ...]]:
    """Each take alone, the first with each later one, and two or three moods."""
    for name in dict(keys):
        kinds = [kind for owner, kind in keys if owner == name and kind != "conversation"]
        moods = [kind for kind in kinds if kind in MOODS]
        sets = [(kind,) for kind in kinds] + [
            ("first", kind) for kind in kinds if kind in ("later", "far", "telephone")
        ]
        for own in [*sets, *combinations(moods, 2), *combinations(moods, 3)]:
            yield tuple((name, kind) for kind in own)


def two_people(keys: Sequence[Key]) -> dict[str, list[tuple[Key, ...]]]:
    """Pairs who are both close to the corpus's microphone, both far in one room, or taking turns there."""
    names, rng = list(dict(keys)), seeded("pairs")
    close = [((one, "first"), (other, "later")) for one, other in permutations(names, 2)]
    far = [((one, "far"), (other, "far")) for n in range(ROOMS) for one, other in combinations(names[n::ROOMS], 2)]
    return {
        "close": [close[row] for row in rng.permutation(len(close))[:PAIRS]],
        "far": far[:PAIRS],
        "conversation": [(key,) for key in keys if key[1] == "conversation"],
    }
