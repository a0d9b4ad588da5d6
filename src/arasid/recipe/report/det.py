"""DET plots: misses against false alarms, each on the scale of a normal deviate."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from scipy.special import ndtri

from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.report.plots import make_panels, plain
from arasid.recipe.report.results import Result, line_keys
from arasid.recipe.report.verification import LEAST_RATE
from arasid.util.arrays import Array

TICKS = np.array([0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
Panels = Mapping[str, Mapping[str, Array]]


def plot_det(panels: Panels, path: Path, title: str = "", *, graded: bool = False) -> None:
    """Each panel's curves by name, as miss and false-alarm rates shaped (2, points). `graded` names have an order."""
    figure, axes = make_panels(len(panels))
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    shades = colormaps["viridis"](np.linspace(0, 0.92, len(names)))
    rates = [curve.max(axis=0).min() for curves in panels.values() for curve in curves.values()]
    # Each curve's crossing is in view, and a strong system is not squeezed into a corner.
    ticks = TICKS[((0.01 if max(rates) < 0.05 else 0.1) <= TICKS) & (max(40, 200 * max(rates) + 20) >= TICKS)]
    places, labels, lines = ndtri(ticks / 100), [f"{tick:g}" for tick in ticks], {}
    for panel, (heading, curves) in zip(axes, panels.items(), strict=True):
        for name, curve in curves.items():
            number = names.index(name)
            style = (
                {"color": shades[number]}
                if graded
                else {"color": f"C{number}", "ls": ("-", "--", ":")[number // 10 % 3]}
            )
            miss, alarm = ndtri(np.clip(curve.astype(float), LEAST_RATE, 1 - LEAST_RATE))
            (lines[plain(name)],) = panel.plot(alarm, miss, **style)
        if unseen := [name for name, curve in curves.items() if (curve.max(axis=0) < ticks[0] / 100).any()]:
            note = f"EER below {labels[0]}%: " + "; ".join(unseen)
            panel.text(0.02, 0.02, plain(textwrap.fill(note, 55)), fontsize=8, transform=panel.transAxes)
        panel.plot(places, places, color="grey", linewidth=0.5)
        panel.set(xticks=places, yticks=places, xticklabels=labels, yticklabels=labels, xlim=places[[0, -1]])
        panel.set(ylim=places[[0, -1]], xlabel="false alarms (%)", ylabel="misses (%)", aspect="equal")
        panel.set_title(plain(heading), fontsize=10)
    grid = axes[0].get_gridspec()
    columns = max(1, min(len(names), 55 * grid.ncols // (max(map(len, names)) + 8)))
    side = 6 if len(panels) == 1 else 4.4
    figure.set_size_inches(side * grid.ncols, side * grid.nrows + 0.3 + 0.2 * -(-len(names) // columns))
    figure.legend(list(lines.values()), list(lines), loc="outside lower center", ncols=columns, fontsize=9)
    figure.suptitle(plain(title), fontsize=11)
    figure.savefig(path, dpi=100)


def _text(keys: Mapping[str, str], names: Iterable[str]) -> str:
    return " ".join(f"{name}={keys[name]}" for name in names if name in keys)


def plot_results(results: Sequence[Result], folder: Path, stem: str) -> None:
    """`stem`.png sets the systems side by side, and `stem`_by_condition*.png has a panel for each of them.

    Keys after a line's condition, such as rooms= and snr=, part the first into panels and the second into files.
    Where there is just one system, the first sets the values of each such key side by side.
    """
    curves = [(line_keys(result.line), result.curve) for result in results if result.curve is not None]
    curves = [(keys, curve) for keys, curve in curves if "select" not in keys and "condition" in keys]
    families: dict[str, dict[str, dict[str, Array]]] = {}
    for keys, curve in curves:
        names, at = list(keys), list(keys).index("condition")
        varying = [name for name in names[at + 1 :] if any(other.get(name) != keys[name] for other, _ in curves)]
        families.setdefault(_text(keys, varying), {}).setdefault(_text(keys, names[:at]), {})[keys["condition"]] = curve
    overall: dict[str, dict[str, Array]] = {}
    alone = len({system for systems in families.values() for system in systems}) == 1
    for family, systems in families.items():
        for system, own in systems.items():
            for condition in ["pooled"] if "pooled" in own else own:
                tests = f"condition={condition} {family}".strip()
                panel, name = (
                    (join(system, *(f"by {k}" for k in parse_keys(family))), tests) if alone else (tests, system)
                )
                overall.setdefault(panel, {})[name] = own[condition]
            own.pop("pooled", None)
        if any(len(own) > 1 for own in systems.values()):
            name = re.sub(r"[^\w.=-]+", "_", f"{stem}_by_condition {family}".strip())
            plot_det(systems, folder / f"{name}.png", family, graded=True)
    if overall:
        plot_det(overall, folder / f"{stem}.png")
