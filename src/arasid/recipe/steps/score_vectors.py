"""Scores a trial list from stored vectors, as Kaldi's `ivector-plda-scoring` does."""

from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.trials import read_trials
from arasid.recipe.products.models import check_product, load_vector_system
from arasid.recipe.products.stored_vectors import StoredVectors, score_pairs


def run(system: Path, enroll: Path, test: Path, trials: Path, scores: Path) -> None:
    require(scores.resolve() not in {path.resolve() for path in (enroll, test, trials)}, "the scores file comes last")
    check_product(system)
    backend, listed = load_vector_system(system).backend, read_trials(trials)
    left = StoredVectors(enroll)
    right = left if test == enroll else StoredVectors(test)
    rows, columns = left.find(listed.names, listed.enrolled), right.find(listed.names, listed.tested)
    listed.require_found(rows >= 0, columns >= 0, enroll if test == enroll else f"{enroll} or {test}")
    listed.write(scores, score_pairs(backend, left, right, rows[listed.enrolled], columns[listed.tested]))
