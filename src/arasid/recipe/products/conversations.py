"""Simulated conversations of one corpus's speakers, and the folder in which their embeddings are kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from arasid.diarization.segments import SegmentTable
from arasid.errors import require
from arasid.recipe.data.casting import LONGEST_HOME_RT60, speech_of, talkers_of
from arasid.recipe.data.room_sets import read_recordings
from arasid.rooms.response import measure_rt60
from arasid.training.conversations import CAST_SIZES, Conversation, converse, median_pitch
from arasid.training.heard import HeardConversation
from arasid.training.households import ENROLMENT_SECONDS
from arasid.util.arrays import RATE, Array, pick, seeded

MOST_PEOPLE, AWAY = 48, 2
ALIKE_SHARE = 0.7  # of casts are neighbours in pitch


@dataclass(frozen=True)
class Company:
    """The people of one data directory, who talk in `count` conversations."""

    data: Path
    count: int
    rooms: Path | None
    noise: Path | None

    @cached_property
    def people(self) -> list[tuple[Array, Array]]:
        """Each one's speech to enrol from, and other speech to talk with; by age group, and then by pitch."""
        rng, talkers, found = seeded("company", self.data.name), talkers_of(self.data), []
        for talker in (talkers[row] for row in rng.permutation(len(talkers))[:MOST_PEOPLE]):
            # Shuffled, since some corpora have each word or sentence many times in a row.
            tests = speech_of([talker.tests[row] for row in rng.permutation(len(talker.tests))])
            if (close := speech_of(talker.enrolment)) and tests and len(tests[0]) > 3 * RATE:
                enrolment = close[0][: pick(rng, ENROLMENT_SECONDS[1:]) * RATE]
                found.append(((talker.enrolment[0].condition, median_pitch(close[0])), enrolment, tests[0]))
        require(len(found) > AWAY, f"conversations need more than {AWAY} speakers with 3 s of speech in {self.data}")
        return [(enrolment, tests) for _, enrolment, tests in sorted(found, key=lambda own: own[0])]

    def conversations(self) -> Iterator[tuple[Conversation, list[int]]]:
        """Each with its cast, as rows of `people`: the talkers, and then a few who are away."""
        rooms = [room for room in read_recordings(self.rooms) if measure_rt60(room, RATE) <= LONGEST_HOME_RT60]
        noises = read_recordings(self.noise)
        for number in range(self.count):
            rng = seeded("conversation", self.data.name, number)
            talking = min(pick(rng, CAST_SIZES), len(self.people) - 1)
            size = min(talking + AWAY, len(self.people))
            among = size if rng.random() < ALIKE_SHARE else len(self.people)
            cast = (rng.integers(len(self.people) - among + 1) + rng.permutation(among)[:size]).tolist()
            speech = [np.roll(own := self.people[row][1], rng.integers(len(own))) for row in cast[:talking]]
            yield converse(speech, rooms, noises, rng), cast


def write_heard(path: Path, heard: HeardConversation) -> None:
    speakers = {f"speakers {key}": np.array([own[key] for own in heard.speakers]) for key in heard.speakers[0]}
    np.savez(path, corpus=heard.corpus, spoken=heard.spoken, **heard.table.columns, **speakers)  # type: ignore[arg-type]


def read_heard(path: Path) -> HeardConversation:
    with np.load(path) as file:
        arrays = dict(file)
    corpus, spoken = str(arrays.pop("corpus")), arrays.pop("spoken")
    columns = {key.split()[1]: arrays.pop(key) for key in list(arrays) if key.startswith("speakers ")}
    speakers = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return HeardConversation(corpus, SegmentTable(**arrays), spoken, speakers)
