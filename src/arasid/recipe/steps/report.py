"""Gathers result lines into RESULTS, a table for pandas, and plots."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from arasid.errors import require
from arasid.recipe.data.keys import parse_keys
from arasid.recipe.engine.stamps import check_fresh
from arasid.recipe.report import det, plots
from arasid.recipe.report.results import (
    MARGINS,
    RESAMPLES,
    RESULTS,
    Result,
    count_line,
    parse_line,
    read_results,
    with_keys,
    write_resamples,
)
from arasid.recipe.report.settings import (
    SETTINGS,
    UNSET,
    command_options,
    commit_of,
    conf_settings,
    default_settings,
    differences,
    published,
    recorded_command,
)
from arasid.util.files import atomic_file, atomic_folder, read_text, write_text

log = logging.getLogger(__name__)

MIN_DIFFERENCES = (0.02, 0.05, 0.1, 0.2)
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


def _provenance(command: str, conf: Path | None, own_conf: Path | None) -> tuple[dict[str, str], list[str]]:
    """All the settings of a run, and the lines that name its commit and those which differ from the defaults."""
    root, words = Path(os.environ.get("ARASID_ROOT", ".")).resolve(), command.splitlines()
    versions, commit = {name: version(name) for name in LIBRARIES}, commit_of(root)
    settings = {"commit": commit, **versions, "recipe": "".join(words[:1]), **command_options(words)}
    lines = [f"commit {commit}; {', '.join(map(' '.join, versions.items()))}; all seeds are fixed"]
    own = Path(settings["recipe"]).parent / "conf"
    for used, shipped, prefix in ((conf, Path("conf"), ""), (own_conf, own, f"{own}/")):
        if used:
            values = conf_settings(used)
            settings |= {prefix + name: value for name, value in values.items()}
            for name, (default, value) in differences(default_settings(root, root / shipped), values).items():
                shown = f" {UNSET}" if value == UNSET else f"={published(name, value)}"
                lines.append(f"{prefix}{name}{shown}" + f" (default {default})" * (default != UNSET))
    return settings, lines + ["Every conf file has its default settings."] * bool(conf and len(lines) == 1)


def _is_headline(line: str) -> bool:
    return (
        line.startswith(("%ACC", "%EER")) and "condition=mean" in line and not ("select=" in line or "fusion=" in line)
    )


def run(
    exp: Path,
    results: list[Path],
    *,
    about: Path,
    command: str = "",
    conf: Path | None = None,
    own_conf: Path | None = None,
    note: str = "",
    keys: str = "",
    margins: str = "",
) -> None:
    """`command` has a word on each line. `margins` is a pattern, from `exp`, for the folders to pool margins from."""
    parse_keys(keys)
    made = [folder.resolve() for folder in results if (folder / RESULTS).is_file()]
    require(made, "there are no results yet; run stage 6 or 7")
    for folder in (folder for folder in results if folder.resolve() not in made):
        log.warning("%s has no results yet, and is left out", folder)
    checked: dict[Path, str] = {}
    for folder in made:
        check_fresh(folder, checked)
    settings, provenance = _provenance(command, conf, own_conf)
    gathered = list[Result]()
    with atomic_folder(exp / "plots") as folder:
        for source in made:
            gathered += (own := read_results(source / RESULTS))
            det.plot_results(own, folder, f"det_{source.name}")
        if pooled := sorted(path for path in (exp.glob(margins) if margins else []) if (path / MARGINS).exists()):
            for path in pooled:
                check_fresh(path.resolve(), checked)
            gathered += map(Result, _margin_lines(pooled, folder / "margins.png"))
        # Runs with different banks each give the same bank=none lines.
        lines = {with_keys(result.line, keys): result for result in gathered}
        table = pd.DataFrame(map(parse_line, lines))
        if lines:
            plots.plot_accuracy(table, folder / "accuracy.png")
            plots.plot_eer(table, folder / "eer.png")
    with atomic_file(exp / "results.tsv") as partial:
        table.to_csv(partial, sep="\t", index=False)
    write_resamples(exp / RESAMPLES, (replace(result, line=line) for line, result in lines.items()))
    write_text(exp / SETTINGS, json.dumps(settings, indent=1) + "\n")
    speech = read_text(about).strip() if about.exists() else ""
    head = [f"# {line}" for line in (recorded_command(command.splitlines()), speech, note, *provenance) if line]
    write_text(exp / "RESULTS", "".join(f"{line}\n" for line in (*head, *lines)))
    print(*head, *filter(_is_headline, lines), sep="\n")
    log.info("all results are in %s", exp / "RESULTS")
