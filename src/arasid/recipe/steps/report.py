"""Gathers result lines into RESULTS, a table for pandas, and plots."""

import logging
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from arasid.errors import require
from arasid.files import atomic_file, atomic_folder, read_text, write_text
from arasid.recipe import plots
from arasid.recipe.results import RESULTS, count_line, parse_line
from arasid.recipe.stamps import check_fresh
from arasid.recipe.steps.identify import MARGINS
from arasid.recipe.steps.verify import CURVES

log = logging.getLogger(__name__)

MIN_DIFFERENCES = (0.02, 0.05, 0.1, 0.2)
LIBRARIES = ("arasid", "numpy", "scipy", "pyroomacoustics", "scikit-learn")


def run(exp: Path, results: list[Path], *, about: Path, command: str = "", note: str = "", margins: str = "") -> None:
    """`margins` is a pattern for the folders, under `exp`, whose score margins are pooled."""
    made = [folder.resolve() for folder in results if (folder / RESULTS).is_file()]
    require(made, "there are no results yet; run stage 6 or 7")
    for folder in (folder for folder in results if folder.resolve() not in made):
        log.warning("%s has no results yet, and is left out", folder)
    checked: dict[Path, str] = {}
    for folder in made:
        check_fresh(folder, checked)
    lines = [line for folder in made for line in read_text(folder / RESULTS).splitlines()]
    require(lines, "the results are empty")
    table = pd.DataFrame(map(parse_line, lines))
    with atomic_folder(exp / "plots") as folder:
        plots.plot_accuracy(table, folder / "accuracy.png")
        plots.plot_eer(table, folder / "eer.png")
        for result in (result for result in made if (result / CURVES).exists()):
            plots.plot_det(np.load(result / CURVES), folder / f"det_{result.name}.png")
        pooled = {path.resolve() for path in exp.glob(margins)} if margins else set()
        if saved := [np.load(result / MARGINS) for result in made if result in pooled]:
            right, wrong = (np.concatenate([file[kind] for file in saved]) for kind in ("right", "wrong"))
            plots.plot_margins(right, wrong, folder / "margins.png")
            for least in MIN_DIFFERENCES:
                for kind, gaps in (("right", right), ("wrong", wrong)):
                    lines.append(
                        count_line(
                            "UNDECIDED", (gaps <= least).sum(), len(gaps), f"answers={kind} min-difference={least}"
                        )
                    )
    with atomic_file(exp / "results.tsv") as partial:
        pd.DataFrame(map(parse_line, lines)).to_csv(partial, sep="\t", index=False)
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    head = [command, read_text(about).strip() if about.exists() else "", note, f"{versions}; all seeds are fixed"]
    write_text(exp / "RESULTS", "".join([*(f"# {line}\n" for line in head if line), *(f"{line}\n" for line in lines)]))
    print(
        *(f"# {line}" for line in head[1:2]),
        *(
            line
            for line in lines
            if "condition=mean" in line
            and line.startswith(("%ACC", "%EER"))
            and "select=" not in line
            and "fusion=" not in line
        ),
        sep="\n",
    )
    log.info("all results are in %s", exp / "RESULTS")
