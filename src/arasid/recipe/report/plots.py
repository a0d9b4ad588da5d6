"""The papers' figures, from result lines and saved scores."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from arasid.recipe.report.results import FIGURES
from arasid.util.arrays import Array

NOT_A_SERIES = {"metric", "value", "count", "total", "condition", "position", "table", *FIGURES}
PANEL_KEYS = ("protocol", "mood", "gaussians", "rooms", "snr")


def plain(text: object) -> str:
    """Text that Matplotlib will not take for mathematics."""
    return str(text).replace("$", r"\$")


def make_panels(count: int) -> tuple[Figure, Array]:
    """A figure, and its panels in reading order."""
    columns = min(count, 3 if count != 4 else 2)
    rows = -(-count // columns)
    figure = Figure(figsize=(max(6.4, 5.2 * columns), 4.0 * rows + 0.6), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
    for unused in axes[count:]:
        unused.remove()
    for panel in axes[:count]:
        panel.grid(alpha=0.3)
    return figure, axes[:count]


def _varying(table: pd.DataFrame) -> list[str]:
    return [key for key in table if key not in NOT_A_SERIES and table[key].nunique() > 1]


def _label(keys: list[str], values: tuple[object, ...]) -> str:
    return plain(" ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True) if value != ""))


def _curves(table: pd.DataFrame, panel_keys: list[str], axis_names: tuple[str, str], path: Path) -> None:
    """A panel for each value of `panel_keys`, and a line for each value of whatever else varies."""
    panels = list(table.groupby(panel_keys, sort=False)) if panel_keys else [((), table)]
    panels.sort(key=lambda panel: [str(value).zfill(8) if str(value).isdecimal() else str(value) for value in panel[0]])
    figure, axes = make_panels(len(panels))
    lines: dict[str, Line2D] = {}
    for panel, (title, rows) in zip(axes, panels, strict=True):
        keys = [key for key in _varying(table) if key not in panel_keys]
        for values, series in rows.groupby(keys, sort=False) if keys else [((), rows)]:
            label = _label(keys, values)
            colour = lines[label].get_color() if label in lines else f"C{len(lines)}"
            (lines[label],) = panel.plot(series["position"], series["value"], "o-", markersize=4, color=colour)
        panel.set(title=_label(panel_keys, title), xlabel=axis_names[0], ylabel=axis_names[1])
    if len(lines) > 1:
        figure.legend(lines.values(), lines, loc="outside lower center", ncols=2 + (len(panels) > 2), fontsize=9)
    figure.savefig(path, dpi=110)


def _along(table: pd.DataFrame, metric: str, pattern: str) -> pd.DataFrame:
    """One metric's rows whose conditions hold a number, with clean at zero."""
    rows = table[table["metric"] == metric].astype(object).fillna("")
    position = rows["condition"].str.extract(pattern)[0].astype(float)
    return rows.assign(position=position.mask(rows["condition"] == "clean", 0)).dropna(subset="position")


def plot_accuracy(table: pd.DataFrame, path: Path) -> None:
    rows = _along(table, "ACC", r"^([\d.]+)m$")
    rows = rows[rows["fusion"] == ""] if "fusion" in rows else rows
    if "table" in rows:  # one that has a single distance makes no curve
        rows = rows[rows.groupby("table")["position"].transform("nunique") > 1]
    if rows["position"].nunique() > 1:
        panel_keys = [key for key in PANEL_KEYS if key in _varying(rows)]
        _curves(rows, panel_keys, ("distance (m); 0 is the recording itself", "accuracy (%)"), path)


def plot_eer(table: pd.DataFrame, path: Path) -> None:
    rows = _along(table, "EER", r"^rt([\d.]+)$")
    rows = rows[rows["select"] == ""] if "select" in rows else rows
    if rows["position"].nunique() > 1:
        panel_keys = [key for key in (*PANEL_KEYS, "system") if key in _varying(rows)]
        _curves(rows, panel_keys, ("reverberation time (s); 0 is clean", "EER (%)"), path)


def plot_margins(right: Array, wrong: Array, path: Path) -> None:
    """ARASID's Figures 4, 5 and 6."""
    figure = Figure(figsize=(14, 4), layout="constrained")
    *histograms, trade = figure.subplots(1, 3)
    edges = np.linspace(0, np.quantile(np.append(right, wrong), 0.995), 41)
    for panel, gaps, kind, effect in zip(
        histograms, (right, wrong), ("right", "wrong"), ("lost", "removed"), strict=True
    ):
        panel.hist(gaps, edges, weights=np.full(len(gaps), 100 / max(len(gaps), 1)))
        panel.set(title=f"When the answer is {kind}", xlabel="best score less second best", ylabel="answers (%)")
        shares = 100 * np.searchsorted(np.sort(gaps), edges, "right") / max(len(gaps), 1)
        trade.plot(edges, shares, label=f"{kind} answers {effect}")
    trade.axvline(0.2, color="grey", linestyle=":", label="the paper's threshold")
    trade.set(title="What a minimum difference does", xlabel="minimum difference", ylabel="share (%)")
    trade.legend()
    figure.savefig(path, dpi=110)
