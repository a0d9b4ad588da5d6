"""Scores a trial list from stored vectors, as Kaldi's `ivector-plda-scoring` does."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from arasid.arrays import Array, pieces
from arasid.errors import ArasidError, require
from arasid.files import atomic_file
from arasid.recipe.data.archives import read_vectors
from arasid.recipe.data.trials import trial_blocks, write_scores
from arasid.recipe.products.models import check_product, load_vector_system

DENSE_ABOVE = 0.03  # of all pairs, from where one product for all of them is quicker than one for each trial


def paired_products(left: Array, right: Array, rows: Array, columns: Array) -> Array:
    """The dot product of left[rows[n]] and right[columns[n]], for each n."""
    spanned = left[rows.min() : rows.max() + 1]
    if len(rows) > DENSE_ABOVE * len(spanned) * len(right):
        return (spanned @ right.T)[rows - rows.min(), columns]
    blocks = zip(pieces(rows, 500), pieces(columns, 500), strict=True)
    return np.concatenate([np.einsum("ij,ij->i", left[own], right[other]) for own, other in blocks])


def _positions(names: Sequence[str], known: Mapping[str, int], scp: Path) -> Array:
    try:
        return np.fromiter(map(known.__getitem__, names), np.intp, len(names))
    except KeyError as absent:
        count = sum(name not in known for name in names)
        raise ArasidError(f"at least {count} trials name a vector that is not in {scp}, such as {absent}") from None


def run(system: Path, enroll: Path, test: Path, trials: Path, scores: Path) -> None:
    require(scores.resolve() not in {path.resolve() for path in (enroll, test, trials)}, "the scores file comes last")
    check_product(system)
    backend, sets = load_vector_system(system).backend, {scp: read_vectors(scp) for scp in {enroll, test}}
    left, right = sets[enroll][1], sets[test][1]
    size = backend.input_size or left.shape[1]
    require(left.shape[1] == right.shape[1] == size, f"the vectors must all have {size} dimensions")
    left, right = backend.enrolled_side(backend.project(left)), backend.test_side(backend.project(right))
    places = {scp: {key: row for row, key in enumerate(keys)} for scp, (keys, _) in sets.items()}
    with atomic_file(scores) as partial, partial.open("w", encoding="utf-8") as file:
        for enrolled, tested in trial_blocks(trials):
            rows, columns = _positions(enrolled, places[enroll], enroll), _positions(tested, places[test], test)
            write_scores(file, enrolled, tested, paired_products(left, right, rows, columns))
        require(file.tell(), f"{trials} holds no trials")
