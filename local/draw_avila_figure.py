#!/usr/bin/env python3
"""Redraws Avila et al.'s Figure 5 from the protocol=paper lines of egs/chains's RESULTS."""

import sys
from pathlib import Path

import pandas as pd

from arasid.errors import require
from arasid.recipe.engine.command import run_command
from arasid.recipe.report.plots import make_panels
from arasid.recipe.report.results import parse_line
from arasid.systems.multicondition import SETUPS
from arasid.util.files import read_text

SYSTEMS = {"gmm": ("GMM-UBM", "C0"), "ivector": ("i-vector", "C1")}
FEATURES = {"mfcc": ("the paper's features", "o-"), "cmn": ("with CMN", ":")}


def run(results: Path, picture: Path) -> None:
    lines = [line for line in read_text(results).splitlines() if line.startswith("%EER") and "protocol=paper" in line]
    require(lines, f"{results} has no %EER lines with protocol=paper")
    table = pd.DataFrame(parse_line(line) for line in lines if "select=oracle" not in line)
    table["rt60"] = table["condition"].replace("clean", "rt0").str.extract(r"^rt([\d.]+)$")[0].astype(float)
    figure, panels = make_panels(len(SETUPS))
    figure.set_size_inches(8, 6)
    for panel, setup in zip(panels, SETUPS, strict=True):
        for (system, features), rows in (
            table[table["setup"] == setup].dropna(subset="rt60").groupby(["system", "features"])
        ):
            (name, colour), (kind, style) = SYSTEMS[system], FEATURES[features]
            panel.plot(rows["rt60"], rows["value"], style, color=colour, markersize=4, label=f"{name}, {kind}")
        panel.set(title=setup, xlabel="reverberation time (s); 0 is clean", ylabel="EER (%)")
    panels[0].set_ylim(bottom=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(picture, dpi=100)


sys.exit(run_command(run, sys.argv[1:], __doc__))
