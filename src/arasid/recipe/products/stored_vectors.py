"""Vectors that may be too many for memory, and trials scored from them a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.recipe.data.archives import read_entry
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.data.names import Candidate, find_names
from arasid.recipe.data.tables import read_table
from arasid.recipe.engine.stamps import read_stamp, stamp_path
from arasid.scoring.backends import Backend
from arasid.util.arrays import Array, pieces

MOST_KEPT = 1 << 26  # values; more are read again when they are needed
BLOCK = 1 << 23  # values of each side that are compared at once
PREPARED_AT_ONCE = 500  # vectors, since AS-norm scores each against its whole cohort
TRIALS_AT_ONCE = 30_000
DENSE_ABOVE = 0.03  # of all pairs, from where one product for all of them is quicker than one for each trial


def sources_behind(file: Path) -> Iterator[Candidate]:
    """The utterances of the data directories that the step which wrote `file` was given."""
    stamp = read_stamp(stamp_path(file.parent))
    for data in map(Path, stamp.inputs if stamp else ()):
        if (data / "wav.scp").is_file():
            yield from ((utterance.id, utterance.source) for utterance in read_data_dir(data))


class StoredVectors:
    """An scp file's vectors, by row."""

    def __init__(self, scp: Path) -> None:
        self.scp, self._locations = scp, read_table(scp)
        require(self._locations, f"{scp} is empty")
        self.keys = list(self._locations)
        self.size = len(read_entry(self.keys[0], self._locations[self.keys[0]], 1))

    def rows_of(self, keys: Sequence[str]) -> Array:
        """Shaped (keys,), with -1 for a key that is not here."""
        rows = {key: row for row, key in enumerate(self.keys)}
        return np.array([rows.get(key, -1) for key in keys], np.int32)

    def find(self, names: Sequence[str], used: Array) -> Array:
        """As `rows_of`, for a trial list's names, which may be paths. Only the places in `used` are searched for."""
        rows, wanted = self.rows_of(names), np.flatnonzero(np.bincount(used))
        if len(others := wanted[rows[wanted] < 0]):
            sources = (own for own in sources_behind(self.scp) if own[0] in self._locations)
            candidates = chain(((key, key) for key in self.keys), sources)
            rows[others] = self.rows_of(find_names([names[place] for place in others], candidates, self.scp))
        return rows

    def _read(self, rows: Array) -> Array:
        vectors = np.empty((len(rows), self.size), np.float32)
        for place, row in enumerate(rows):
            vector = read_entry(self.keys[row], self._locations[self.keys[row]], 1)
            require(len(vector) == self.size, f"the vectors in {self.scp} differ in length")
            vectors[place] = vector
        return vectors

    @cached_property
    def _kept(self) -> tuple[Array, Array]:
        return np.empty((len(self.keys), self.size), np.float32), np.zeros(len(self.keys), bool)

    def __getitem__(self, rows: Array) -> Array:
        """Shaped (rows, dimensions)."""
        if len(self.keys) * self.size > MOST_KEPT:
            return self._read(rows)
        vectors, known = self._kept
        new = rows[~known[rows]]
        vectors[new], known[new] = self._read(new), True
        return vectors[rows]


def _paired_products(left: Array, right: Array, rows: Array, columns: Array) -> Array:
    """The dot product of left[rows[n]] and right[columns[n]], for each n."""
    spanned = left[rows.min() : rows.max() + 1]
    if len(rows) > DENSE_ABOVE * len(spanned) * len(right):
        return (spanned @ right.T)[rows - rows.min(), columns]
    blocks = zip(pieces(rows, 500), pieces(columns, 500), strict=True)
    return np.concatenate([np.einsum("ij,ij->i", left[own], right[other]) for own, other in blocks])


def _blocks(
    backend: Backend, side: Callable[[Array], Array], vectors: StoredVectors, rows: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """For each block of the vectors that `rows` use: their sides, the places in `rows` that use them, and which."""
    for block in pieces(np.flatnonzero(np.bincount(rows)), max(1, BLOCK // vectors.size)):
        sides = np.vstack([side(backend.project(vectors[part])) for part in pieces(block, PREPARED_AT_ONCE)])
        places = np.full(len(vectors.keys), -1, np.int32)
        places[block] = np.arange(len(block))
        using = np.flatnonzero((found := places[rows]) >= 0)
        yield sides, using, found[using]


def score_pairs(backend: Backend, enrolled: StoredVectors, tested: StoredVectors, rows: Array, columns: Array) -> Array:
    """The score of enrolled[rows[n]] against tested[columns[n]], for each n."""
    size, scores = backend.input_size or enrolled.size, np.empty(len(rows))
    require(enrolled.size == tested.size == size, f"the vectors must all have {size} dimensions")
    for left, trials, lefts in _blocks(backend, backend.enrolled_side, enrolled, rows):
        for right, among, rights in _blocks(backend, backend.test_side, tested, columns[trials]):
            for part, own in zip(pieces(among, TRIALS_AT_ONCE), pieces(rights, TRIALS_AT_ONCE), strict=True):
                scores[trials[part]] = _paired_products(left, right, lefts[part], own)
    return scores
