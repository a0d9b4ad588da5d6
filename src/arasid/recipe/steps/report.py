"""Gathers result lines into RESULTS, a table for pandas, and plots."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from arasid.errors import require
from arasid.files import atomic_file, atomic_folder, read_text, write_text
from arasid.recipe.engine.stamps import check_fresh
from arasid.recipe.report import plots
from arasid.recipe.report.results import CURVES, MARGINS, RESULTS, count_line, parse_line

log = logging.getLogger(__name__)

MIN_DIFFERENCES = (0.02, 0.05, 0.1, 0.2)
UNRECORDED = ("stage", "stop-stage", "nj", "cmd", "work", "top", "install")
PATH_OPTIONS = (
    "conf",
    "own-conf",
    "config",
    "corpus",
    "background",
    "rooms",
    "noise",
    "meeting",
    "trials",
    "embedding",
    "crema",
    "speechocean",
    "an4",
    "arabic-commands",
)
LIBRARIES = ("arasid", "numpy", "scipy", "pyroomacoustics", "scikit-learn")


def _margin_lines(folders: Sequence[Path], plot: Path) -> Iterator[str]:
    """ARASID 5.5: how many right and wrong answers each minimum difference leaves undecided."""
    gaps = {
        kind: np.concatenate([np.load(folder / MARGINS)[kind] for folder in folders]) for kind in ("right", "wrong")
    }
    plots.plot_margins(gaps["right"], gaps["wrong"], plot)
    for least in MIN_DIFFERENCES:
        for kind, own in gaps.items():
            yield count_line("UNDECIDED", (own <= least).sum(), len(own), f"answers={kind} min-difference={least}")


def recorded_command(words: Sequence[str]) -> str:
    """With names in place of the user's paths, and without the options that cannot change a figure."""
    kept, rest = list(words[:1]), iter(words[1:])
    for word in rest:
        name, equals, value = word.partition("=")
        name, value = name.removeprefix("--").replace("_", "-"), value if equals else next(rest, "")
        if name not in UNRECORDED:
            kept += [f"--{name}", "$" + name.upper().replace("-", "_") if name in PATH_OPTIONS else shlex.quote(value)]
    return " ".join(kept)


def _is_headline(line: str) -> bool:
    return (
        line.startswith(("%ACC", "%EER")) and "condition=mean" in line and not ("select=" in line or "fusion=" in line)
    )


def run(exp: Path, results: list[Path], *, about: Path, command: str = "", note: str = "", margins: str = "") -> None:
    """`command` has a word on each line. `margins` is a pattern, from `exp`, for the folders to pool margins from."""
    made = [folder.resolve() for folder in results if (folder / RESULTS).is_file()]
    require(made, "there are no results yet; run stage 6 or 7")
    for folder in (folder for folder in results if folder.resolve() not in made):
        log.warning("%s has no results yet, and is left out", folder)
    checked: dict[Path, str] = {}
    for folder in made:
        check_fresh(folder, checked)
    # Runs with different banks each give the same bank=none lines.
    lines = list(dict.fromkeys(line for folder in made for line in read_text(folder / RESULTS).splitlines()))
    with atomic_folder(exp / "plots") as folder:
        if pooled := sorted(path for path in (exp.glob(margins) if margins else []) if (path / MARGINS).exists()):
            for path in pooled:
                check_fresh(path.resolve(), checked)
            lines += _margin_lines(pooled, folder / "margins.png")
        table = pd.DataFrame(map(parse_line, lines))
        if lines:
            plots.plot_accuracy(table, folder / "accuracy.png")
            plots.plot_eer(table, folder / "eer.png")
        for result in (result for result in made if (result / CURVES).exists()):
            plots.plot_det(np.load(result / CURVES), folder / f"det_{result.name}.png")
    with atomic_file(exp / "results.tsv") as partial:
        table.to_csv(partial, sep="\t", index=False)
    speech = read_text(about).strip() if about.exists() else ""
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    head = [
        f"# {line}"
        for line in (recorded_command(command.splitlines()), speech, note, f"{versions}; all seeds are fixed")
        if line
    ]
    write_text(exp / "RESULTS", "".join(f"{line}\n" for line in head + lines))
    print(*head, *filter(_is_headline, lines), sep="\n")
    log.info("all results are in %s", exp / "RESULTS")
