"""Draws the DET curves of any score files."""

import os
from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.tables import read_table
from arasid.recipe.data.trials import join_scores, read_trials
from arasid.recipe.products.stored_vectors import sources_behind
from arasid.recipe.report.det import plot_det
from arasid.recipe.report.results import condition_groups
from arasid.recipe.report.verification import det_curve
from arasid.scoring.metrics import verification_figures
from arasid.util.arrays import Array
from arasid.util.files import atomic_file

FORMATS = (".png", ".pdf", ".svg")


def _rows_by_condition(trials: Path, conditions: Path) -> dict[str, Array]:
    listed, table = read_trials(trials), read_table(conditions)
    tests = [listed.names[place] for place in listed.tested.tolist()]
    absent = next((name for name in tests if not table.get(name)), None)
    require(not absent, f"{conditions} gives no condition for the test {absent!r}")
    groups = {keys.removeprefix("condition="): rows for keys, rows in condition_groups([table[name] for name in tests])}
    for name, rows in groups.items():
        targets = listed.targets[rows]
        require(targets.any() and not targets.all(), f"the condition {name!r} needs both target and non-target trials")
    return groups


def run(scores: list[Path], trials: Path, plot: Path, *, conditions: Path | None = None, title: str = "") -> None:
    require(plot.suffix.lower() in FORMATS, f"the last argument is the plot, and must end in {', '.join(FORMATS)}")
    groups = _rows_by_condition(trials, conditions) if conditions else {}
    folder = os.path.commonpath([path.absolute().parent for path in scores])
    panels = dict[str, dict[str, Array]]()
    for path in scores:
        values, targets = join_scores(path, trials, sources_behind(path))
        name = f"{path.absolute().relative_to(folder)}, EER {verification_figures(values, targets).eer:.2%}"
        if groups:
            panels[name] = {condition: det_curve(values[rows], targets[rows]) for condition, rows in groups.items()}
        else:
            panels.setdefault("", {})[name] = det_curve(values, targets)
    with atomic_file(plot) as partial:
        plot_det(panels, partial, title, graded=bool(groups))
