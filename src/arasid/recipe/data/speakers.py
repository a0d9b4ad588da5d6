"""Background speakers: who is held out, and how training jobs share them."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.recipe.data.datadir import Utterance, by_speaker, data_tables, read_data_dir, write_tables
from arasid.recipe.data.room_sets import read_recordings
from arasid.recipe.data.sources import load_readable
from arasid.rooms.augmenter import Augmenter
from arasid.util.arrays import RATE, Array, chunks, seeded

log = logging.getLogger(__name__)

MOST_HELD_OUT = 60
FEWEST_HELD_OUT = 3


def sessions_of(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """One speaker's utterances by session, the longest session first."""
    sessions: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        sessions.setdefault(utterance.session, []).append(utterance)
    return sorted(sessions.values(), key=total_seconds, reverse=True)


def total_seconds(utterances: Iterable[Utterance]) -> float:
    return sum(utterance.seconds or 5 for utterance in utterances)  # a guess serves where there is no utt2dur


def hold_out(data: Path, held_out: Path, *, folds: int = 4, fold: int = 0) -> None:
    """One in `folds` of the speakers with several sessions, who show how voices vary, and fewer of the others."""
    require(folds >= 2 and 0 <= fold < folds, "--fold counts from 0 to --folds less one, and --folds is 2 or more")
    people = by_speaker(read_data_dir(data))
    require(
        len(people) >= 2 * FEWEST_HELD_OUT, f"{data} needs {2 * FEWEST_HELD_OUT} or more speakers; see --background"
    )
    several = [name for name in people if len(sessions_of(people[name])) > 1]
    others = [name for name in people if name not in several]
    chosen = several[fold::folds][:MOST_HELD_OUT]
    chosen += others[fold :: folds * (2 if len(chosen) >= 8 else 1)][:MOST_HELD_OUT]
    chosen += [name for name in people if name not in chosen][: max(0, FEWEST_HELD_OUT - len(chosen))]
    write_tables(held_out, data_tables([utterance for name in chosen for utterance in people[name]]))
    log.info("%s: %d of %d speakers are held out for thresholds", held_out, len(chosen), len(people))


def speakers_in(data: Path | None) -> set[str]:
    return {utterance.speaker for utterance in read_data_dir(data)} if data else set()


def training_utterances(data: Path, held_out: Path | None) -> list[Utterance]:
    excluded = speakers_in(held_out)
    return [utterance for utterance in read_data_dir(data) if utterance.speaker not in excluded]


def joined_audio(utterances: Sequence[Utterance], seconds: float) -> Array:
    """About `seconds` of one speaker, taken evenly from the utterances that can be read."""
    wanted = max(1, int(np.ceil(len(utterances) * seconds / total_seconds(utterances))))
    problems: list[str] = []
    parts = [samples for _, samples in load_readable((part[0] for part in chunks(utterances, 1, wanted)), problems)]
    for problem in problems:
        log.warning("%s", problem)
    return np.concatenate([np.zeros(0, np.float32), *parts])[: round(2 * seconds * RATE)]


@dataclass(frozen=True)
class Cast:
    """One job's speakers, and how many examples to make of them."""

    name: str
    people: Sequence[Sequence[Utterance]]
    examples: int
    noise: Path | None

    def assemble(self, rooms: int, seconds_each: float = 40) -> tuple[list[Array], Augmenter, np.random.Generator]:
        """Each speaker's samples (samples,), random homes to hear them in, and this job's generator."""
        voices = [voice for own in self.people if (voice := joined_audio(own, seconds_each)).any()]
        require(len(voices) >= 2, "training needs two or more speakers whose audio can be read")
        rng = seeded(self.name)
        return voices, Augmenter.draw(rng, rooms, voices, read_recordings(self.noise)), rng


def casts(name: str, utterances: Sequence[Utterance], examples: int, noise: Path | None) -> list[Cast]:
    """At most 640 speakers in mixed groups, so that the work stops growing with the corpus."""
    people = list(by_speaker(utterances).values())
    shuffled = [people[index] for index in seeded(name).permutation(len(people))[:640]]
    groups = chunks(shuffled, max(4, -(-len(shuffled) // (2 * -(-len(shuffled) // 80)))))
    return [Cast(f"{name}.{n}", group, max(2, examples // len(groups)), noise) for n, group in enumerate(groups)]
