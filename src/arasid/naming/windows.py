"""Turns that are each judged alone: a whole recording, or for the papers' systems the cuts that the scores suggest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from arasid.diarization.channels import talkers_in
from arasid.diarization.hmm import viterbi
from arasid.frontend.quality import DETECTION, Quality
from arasid.naming.answers import Answer
from arasid.naming.household import Household, ScoredWindow, pooled
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Thresholds
from arasid.util.arrays import RATE, Array, runs
from arasid.util.threads import in_order

CHUNK = 60 * RATE
CELL = RATE // 2
WINDOW = 3 * CELL  # a cell is judged with its neighbours
SHORTEST_PAUSE_S, LONGEST_PAUSE_IN_TURN_S, SHORTEST_SOUND_S = 0.2, 1.0, 0.25
# In log-likelihood ratios. Chosen on conversations of held-out readers.
CHANGE_COST, CHANGE_COST_AT_PAUSE, MOST_EVIDENCE = 2.5, 1.0, 5.0
# Cutting picks out the stretches in which a guest sounds most like a member, so a member must earn each cell.
NEUTRAL_LLR = 1.5
OVERLAP = -1


@dataclass(frozen=True)
class Turn:
    start: int
    end: int
    heard: ScoredWindow


def _bridged(spans: list[tuple[int, int]], gap: float) -> list[list[tuple[int, int]]]:
    """Groups of spans that are less than `gap` seconds apart."""
    groups: list[list[tuple[int, int]]] = []
    for span in spans:
        if groups and span[0] - groups[-1][-1][1] < gap * RATE:
            groups[-1].append(span)
        else:
            groups.append([span])
    return groups


def _cells(voiced: Array) -> Iterator[list[tuple[int, int]]]:
    """Speech as cells of about half a second, in groups that long pauses part."""
    spans = [(start * DETECTION.hop_samples, end * DETECTION.hop_samples) for start, end in runs(voiced)]
    sounds = [(group[0][0], group[-1][1]) for group in _bridged(spans, SHORTEST_PAUSE_S)]
    for group in _bridged([(a, b) for a, b in sounds if b - a >= SHORTEST_SOUND_S * RATE], LONGEST_PAUSE_IN_TURN_S):
        edges = [np.linspace(a, b, 1 + max(1, round((b - a) / CELL))).astype(int).tolist() for a, b in group]
        yield [cell for own in edges for cell in pairwise(own)]


def _label_cells(household: Household, thresholds: Thresholds, audio: Array, cells: list[tuple[int, int]]) -> Array:
    """Each cell's member, or one past the last for anyone else, or OVERLAP."""
    evidence, overlap = np.zeros((len(cells), len(household.names) + 1)), np.full(len(cells), -1.0)
    neutral = NEUTRAL_LLR if household.model.calibration else thresholds.min_score
    scale = LLR_MIN_DIFFERENCE / max(thresholds.min_difference, 0.05)
    firsts = (max(cells[0][0], min((start + end - WINDOW) // 2, cells[-1][1] - WINDOW)) for start, end in cells)
    windows = (audio[first : min(first + WINDOW, cells[-1][1])] for first in firsts)
    for row, heard in enumerate(in_order(household.score_audio, windows)):
        if heard:
            evidence[row, :-1] = np.clip(scale * (heard.evidence.scores - neutral), -MOST_EVIDENCE, MOST_EVIDENCE)
            overlap[row] = heard.overlap
    after_pause = np.array([True] + [cell[0] > before[1] for before, cell in pairwise(cells)])
    path = viterbi(evidence, np.where(after_pause, CHANGE_COST_AT_PAUSE, CHANGE_COST))
    return np.where(overlap > 0, OVERLAP, path)


def find_turns(household: Household, thresholds: Thresholds, audio: Array) -> list[Turn]:
    talkers, turns = talkers_in(audio), list[Turn]()
    for talker in talkers:
        # One room's microphones all have a say, and each end of a call is heard alone.
        own = audio if len(talkers) == 1 else audio * (np.arange(audio.shape[1]) == talker[0])
        turns += _turns_in(household, thresholds, own, *talker)
    return sorted(turns, key=lambda turn: turn.start)


def _turns_in(
    household: Household, thresholds: Thresholds, audio: Array, best: int, quality: Quality
) -> Iterator[Turn]:
    for cells in _cells(quality.voiced):
        labels = (
            _label_cells(household, thresholds, audio[:, [best]], cells) if len(cells) > 3 else np.zeros(len(cells))
        )
        for label, group in groupby(zip(labels, cells, strict=True), key=lambda item: item[0]):
            own = [cell for _, cell in group]
            start, end = own[0][0], own[-1][1]
            if heard := household.score_audio(audio[start:end]):
                yield Turn(
                    start,
                    end,
                    ScoredWindow(heard.evidence, 1.0, heard.speech_seconds, heard.channel)
                    if label == OVERLAP
                    else heard,
                )


class TurnFinder:
    """Takes one scene's audio block by block, and holds at most about a minute of it."""

    def __init__(self, household: Household, thresholds: Thresholds, file: str, scene: slice) -> None:
        self._household, self._thresholds, self._file, self._first_channel = household, thresholds, file, scene.start
        self._blocks: list[Array] = []
        self._offset = 0

    def push(self, block: Array) -> list[Answer]:
        self._blocks.append(block)
        return self._drain(final=False) if sum(map(len, self._blocks)) >= CHUNK else []

    def close(self) -> list[Answer]:
        return self._drain(final=True) if self._blocks else []

    def _cut(self, audio: Array, final: bool) -> tuple[list[Turn], int]:
        """The turns that are complete, and how much of `audio` is done with."""
        turns = find_turns(self._household, self._thresholds, audio)
        if final:
            return turns, len(audio)
        if turns and turns[-1].start > len(audio) // 2:  # it may go on, so it is judged again with what follows
            return [replace(turn, end=min(turn.end, turns[-1].start)) for turn in turns[:-1]], turns[-1].start
        return turns, max([len(audio) - RATE, *(turn.end for turn in turns)])

    def _drain(self, *, final: bool) -> list[Answer]:
        audio, offset = np.concatenate(self._blocks), self._offset
        turns, used = self._cut(audio, final)
        self._blocks, self._offset = [audio[used:]], offset + used
        return [
            self._household.answer(
                turn.heard, self._thresholds, self._file, turn.start + offset, turn.end + offset, self._first_channel
            )
            for turn in turns
        ]


class WholeFinder(TurnFinder):
    """Takes the whole recording for one turn. A call with someone else in each channel is several voices."""

    def __init__(self, household: Household, thresholds: Thresholds, file: str, scene: slice) -> None:
        super().__init__(household, thresholds, file, scene)
        self._so_far: ScoredWindow | None = None
        self._callers: set[int | None] = set()

    def _cut(self, audio: Array, final: bool) -> tuple[list[Turn], int]:
        used = len(audio) if final else len(audio) - 5 * RATE  # so that the last piece is never a scrap
        if heard := self._household.score_audio(audio[:used]):
            self._so_far = pooled([self._so_far, heard]) if self._so_far else heard
        if heard and audio.shape[1] > 1 and len(talkers := talkers_in(audio[:used])) > 1:
            each = (self._household.score_audio(audio[:used], [talker]) for talker in talkers)
            self._callers |= {self._thresholds.decide(own.evidence).member for own in each if own}
        if not (final and self._so_far):
            return [], used
        heard = replace(self._so_far, overlap=1.0) if len(self._callers) > 1 else self._so_far
        return [Turn(-self._offset, used, heard)], used
