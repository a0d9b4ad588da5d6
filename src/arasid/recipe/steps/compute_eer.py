"""Prints the error rates of a Kaldi scores file."""

from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.trials import join_scores
from arasid.recipe.products.stored_vectors import sources_behind
from arasid.recipe.report.results import eer_line
from arasid.scoring.metrics import verification_figures


def run(scores: Path, trials: Path, *, p_target: float = 0.01) -> None:
    require(0 < p_target < 1, "--p-target must lie between 0 and 1")
    values, targets = join_scores(scores, trials, sources_behind(scores))
    print(eer_line(verification_figures(values, targets, p_target), f"trials={len(values)}"))
