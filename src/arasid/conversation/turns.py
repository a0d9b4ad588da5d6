"""Who spoke when: cuts a recording into turns at pauses and changes of speaker, a minute at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from arasid.arrays import RATE, Array, runs
from arasid.conversation.channels import clearest
from arasid.conversation.household import Heard, Household, pooled
from arasid.frontend.quality import DETECTION
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Thresholds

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
    heard: Heard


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


def viterbi(evidence: Array, change_costs: Array) -> Array:
    """Viterbi over (cells, states), where entering cell n in a new state costs `change_costs[n]`."""
    totals, came_from = evidence[0].copy(), np.zeros(evidence.shape, int)
    for cell in range(1, len(evidence)):
        changed = totals.max() - change_costs[cell]
        came_from[cell] = np.where(totals >= changed, np.arange(len(totals)), totals.argmax())
        totals = np.maximum(totals, changed) + evidence[cell]
    path = np.full(len(evidence), totals.argmax())
    for cell in range(len(evidence) - 1, 0, -1):
        path[cell - 1] = came_from[cell, path[cell]]
    return path


def _label_cells(household: Household, thresholds: Thresholds, audio: Array, cells: list[tuple[int, int]]) -> Array:
    """Each cell's member, or one past the last for anyone else, or OVERLAP."""
    evidence, overlap = np.zeros((len(cells), len(household.names) + 1)), np.full(len(cells), -1.0)
    neutral = NEUTRAL_LLR if household.model.calibration else thresholds.min_score
    scale = LLR_MIN_DIFFERENCE / max(thresholds.min_difference, 0.05)
    for row, (start, end) in enumerate(cells):
        first = max(cells[0][0], min((start + end - WINDOW) // 2, cells[-1][1] - WINDOW))
        if heard := household.hear(audio[first : min(first + WINDOW, cells[-1][1])]):
            evidence[row, :-1] = np.clip(scale * (heard.evidence.scores - neutral), -MOST_EVIDENCE, MOST_EVIDENCE)
            overlap[row] = heard.overlap
    after_pause = np.array([True] + [cell[0] > before[1] for before, cell in pairwise(cells)])
    path = viterbi(evidence, np.where(after_pause, CHANGE_COST_AT_PAUSE, CHANGE_COST))
    return np.where(overlap > 0, OVERLAP, path)


def find_turns(household: Household, thresholds: Thresholds, audio: Array) -> Iterator[Turn]:
    if not (channels := clearest(audio)):
        return
    best, quality = channels[0]
    for cells in _cells(quality.voiced):
        labels = (
            _label_cells(household, thresholds, audio[:, [best]], cells) if len(cells) > 3 else np.zeros(len(cells))
        )
        for label, group in groupby(zip(labels, cells, strict=True), key=lambda item: item[0]):
            own = [cell for _, cell in group]
            start, end = own[0][0], own[-1][1]
            if heard := household.hear(audio[start:end]):
                yield Turn(
                    start,
                    end,
                    Heard(heard.evidence, 1.0, heard.speech_seconds, heard.channel) if label == OVERLAP else heard,
                )


class TurnFinder:
    """Takes one scene's audio block by block, and holds at most about a minute of it."""

    def __init__(self, household: Household, thresholds: Thresholds) -> None:
        self._household, self._thresholds = household, thresholds
        self._blocks: list[Array] = []
        self._offset = 0

    def add(self, block: Array) -> list[Turn]:
        self._blocks.append(block)
        return self._drain(final=False) if sum(map(len, self._blocks)) >= CHUNK else []

    def finish(self) -> list[Turn]:
        return self._drain(final=True) if self._blocks else []

    def _cut(self, audio: Array, final: bool) -> tuple[list[Turn], int]:
        """The turns that are complete, and how much of `audio` is done with."""
        turns = list(find_turns(self._household, self._thresholds, audio))
        if final:
            return turns, len(audio)
        if turns and turns[-1].start > len(audio) // 2:  # it may go on, so it is judged again with what follows
            return turns[:-1], turns[-1].start
        return turns, max(len(audio) - RATE, turns[-1].end if turns else 0)

    def _drain(self, *, final: bool) -> list[Turn]:
        audio, offset = np.concatenate(self._blocks), self._offset
        turns, used = self._cut(audio, final)
        self._blocks, self._offset = [audio[used:]], offset + used
        return [Turn(turn.start + offset, turn.end + offset, turn.heard) for turn in turns]


class WholeFinder(TurnFinder):
    """Takes the whole recording for one turn."""

    def __init__(self, household: Household, thresholds: Thresholds) -> None:
        super().__init__(household, thresholds)
        self._so_far: Heard | None = None

    def _cut(self, audio: Array, final: bool) -> tuple[list[Turn], int]:
        used = len(audio) if final else len(audio) - 5 * RATE  # so that the last piece is never a scrap
        if heard := self._household.hear(audio[:used]):
            self._so_far = pooled([self._so_far, heard]) if self._so_far else heard
        return [Turn(-self._offset, used, self._so_far)] if final and self._so_far else [], used
