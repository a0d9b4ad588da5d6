"""%ACC lines with their intervals, the same for each talker, and who is taken for whom."""

from collections.abc import Iterator, Sequence

import numpy as np

from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.keys import join
from arasid.recipe.data.populations import Population
from arasid.recipe.report.resampling import Draws, number_speakers
from arasid.recipe.report.results import (
    Result,
    condition_groups,
    count_line,
    count_result,
    families,
    groups_and_means,
    is_mean,
)
from arasid.scoring.metrics import chance_named, chance_right, rival_effects
from arasid.util.arrays import Array


def talker_columns(population: Population, windows: Sequence[Utterance]) -> Array:
    """Each window's talker, as a column of the population's scores."""
    return np.searchsorted(population.people, [windows[row].speaker for row in population.rows])


class Identification:
    """What one way of scoring does in homes of `size`. Each population's scores are shaped (its windows, its people).

    A line's keys are `head`, its condition's, and `keys`.
    """

    def __init__(
        self, windows: Sequence[Utterance], scored: Sequence[tuple[Population, Array]], size: int, head: str, keys: str
    ) -> None:
        self._size, self._head, self._keys = size, head, keys
        self._scored = [(population, scores, talker_columns(population, windows)) for population, scores in scored]
        self._conditions = [window.condition for window in windows]
        self._names, (self._talkers, *self._people) = number_speakers(
            [window.speaker for window in windows], *(population.people for population, _ in scored)
        )
        self._right = np.zeros(len(windows))
        for population, scores, truth in self._scored:
            self._right[population.rows] = chance_right(scores, truth, size)

    def _within(self, rows: Array) -> Iterator[tuple[Population, Array, Array, Array]]:
        """The populations with any of these windows: their people's numbers, and those windows' scores and talkers."""
        wanted = np.zeros(len(self._right), bool)
        wanted[rows] = True
        for (population, scores, truth), people in zip(self._scored, self._people, strict=True):
            if (own := wanted[population.rows]).any():
                yield population, people, scores[own], truth[own]

    def results(self, *, intervals: bool) -> Iterator[Result]:
        """Means have `ci95=`, and with `intervals` all have. A speaker is drawn both as a talker and as a rival."""
        for condition, rows in groups_and_means(self._conditions):
            as_rival, present = np.zeros(len(self._names)), []
            for _, people, scores, truth in self._within(rows):
                np.add.at(as_rival, people, rival_effects(scores, truth, self._size).sum(axis=0))
                present.append(people)
            shares = Draws(self._names, *present).mean(self._right[rows], self._talkers[rows], as_rival)
            keys, wanted = join(self._head, condition, self._keys), intervals or is_mean(condition)
            yield count_result("ACC", self._right[rows], keys, shares, interval=wanted)

    def speaker_lines(self) -> Iterator[str]:
        """Each result line again for each talker."""
        for condition, rows in groups_and_means(self._conditions):
            talkers = self._talkers[rows]
            for talker in np.unique(talkers):
                right = self._right[rows[talkers == talker]]
                keys = join(self._head, condition, self._keys, f"speaker={self._names[talker]}")
                yield count_line("ACC", right.sum(), len(right), keys)

    def confusion_lines(self) -> Iterator[str]:
        """For each mean or lone condition, and each population: the windows of each talker that each person wins."""
        for mean, family in families(condition_groups(self._conditions)).items():
            for population, _, scores, truth in self._within(np.concatenate([rows for _, rows in family])):
                named = chance_named(scores, truth, self._size)
                named = np.column_stack([named, (1 - named.sum(axis=1)).clip(0)])
                table = [["talker", *population.people, "(nobody)"]] + [
                    [population.people[talker], *(f"{count:.1f}" for count in named[truth == talker].sum(axis=0))]
                    for talker in np.unique(truth)
                ]
                widths = [max(map(len, column)) for column in zip(*table, strict=True)]
                yield f"# {join(self._head, mean if len(family) > 1 else family[0][0], self._keys)}"
                yield from ("  ".join(map(str.rjust, row, widths)) for row in table)
                yield ""
