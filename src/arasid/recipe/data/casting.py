"""Who is in each of a calibration's simulated households, and what they are heard to say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from arasid.errors import require
from arasid.frontend.quality import speech_pieces
from arasid.recipe.data.datadir import Utterance, by_speaker, read_data_dir
from arasid.recipe.data.room_sets import read_recordings
from arasid.recipe.data.speakers import joined_audio, sessions_of, total_seconds
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.response import measure_rt60
from arasid.training.households import SHARINGS, SimulatedHousehold
from arasid.util.arrays import RATE, Array, seeded

ENOUGH_SECONDS, FEWEST_PEOPLE = 20, 6
LONGEST_HOME_RT60 = 1.6


@dataclass(frozen=True)
class Talker:
    name: str
    enrolment: Sequence[Utterance]
    tests: Sequence[Utterance]


@dataclass(frozen=True)
class HouseholdCast:
    corpus: str
    sharing: str
    seed: str
    talkers: Sequence[Talker]

    def record(
        self, windows: int, rooms: Path | None, noise: Path | None
    ) -> Iterator[tuple[Talker, Array, list[tuple[str, Array]]]]:
        """Each talker who can be heard, their enrolment, and their windows with the place of each."""
        speech = ((talker, speech_of(talker.enrolment), speech_of(talker.tests)) for talker in self.talkers)
        audible = [(talker, enrolment, tests) for talker, enrolment, tests in speech if enrolment and tests]
        require(audible, f"the recordings of {self.corpus} hold no speech")
        rng = seeded("world", self.seed)
        augmenter = Augmenter.draw(rng, 24, [tests[0] for _, _, tests in audible], read_recordings(noise))
        measured = [room for room in read_recordings(rooms) if measure_rt60(room, RATE) <= LONGEST_HOME_RT60]
        household = SimulatedHousehold(SHARINGS[self.sharing], augmenter, measured, rng)
        for talker, (enrolment,), (tests,) in audible:
            yield talker, household.enrolment(enrolment), list(household.windows(tests, windows))


def speech_of(utterances: Sequence[Utterance]) -> list[Array]:
    """About a minute without its long pauses, or nothing."""
    return speech_pieces(joined_audio(utterances, 60), 600 * RATE, RATE // 2)


def talkers_of(data: Path) -> list[Talker]:
    """Tested on other sessions than they enrol from or, with one session, on its second half."""
    talkers = []
    for name, own in by_speaker(read_data_dir(data)).items():
        first, *others = sessions_of(own)
        if others:
            talkers.append(Talker(name, first, [utterance for session in others for utterance in session]))
        elif len(first) > 1:
            talkers.append(Talker(name, first[: len(first) // 2], first[len(first) // 2 :]))
    require(len(talkers) >= 2, f"calibration needs two or more speakers with two or more utterances in {data}")
    talkative = [t for t in talkers if total_seconds([*t.enrolment, *t.tests]) >= ENOUGH_SECONDS]
    return talkative if len(talkative) >= FEWEST_PEOPLE else talkers


def household_casts(data: Path, people: int, draws: int) -> list[HouseholdCast]:
    """Up to `draws` households for each sharing and each condition of a corpus, such as its children and its adults."""
    by_condition: dict[str, list[Talker]] = {}
    for talker in talkers_of(data):
        by_condition.setdefault(talker.enrolment[0].condition, []).append(talker)
    casts = []
    for condition, talkers in by_condition.items():
        rng, waiting = seeded("casting", data.name, condition), list[Talker]()
        for number, sharing in enumerate(
            list(SHARINGS) * min(draws, -(-len(talkers) // people)) if len(talkers) > 1 else []
        ):
            if len(waiting) < people:
                waiting = [talkers[index] for index in rng.permutation(len(talkers))]
            casts.append(HouseholdCast(data.name, sharing, f"{data.name} {condition} {number}", waiting[:people]))
            waiting = waiting[people:]
    return casts
