"""Result lines: one figure a line, with `key=value` pairs to grep for."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from arasid.arrays import Array
from arasid.recipe.data.keys import parse_keys
from arasid.scoring.metrics import Verification

RESULTS, MARGINS, CURVES = "results", "margins.npz", "det.npz"  # the files in a folder of results

T = TypeVar("T")


def condition_groups(conditions: Sequence[str]) -> list[tuple[str, Array]]:
    """Each condition's keys and rows, in a natural order."""
    labels = np.array(conditions)

    def order(condition: str) -> tuple[str, bool, float, str]:
        name, _, rest = condition.partition(" ")
        number = name.removeprefix("rt").removesuffix("m")
        return rest, name != "clean", float(number) if number.replace(".", "", 1).isdecimal() else np.inf, name

    return [(f"condition={name}", np.flatnonzero(labels == name)) for name in sorted(set(conditions), key=order)]


def mean_groups(items: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    """For `condition=mean`: conditions that share their other keys, where there are several."""
    groups: dict[str, list[T]] = {}
    for keys, item in items:
        groups.setdefault(" ".join(["condition=mean", *keys.split()[1:]]), []).append(item)
    return {keys: group for keys, group in groups.items() if len(group) > 1}


def count_line(metric: str, right: float, total: int, keys: str) -> str:
    return f"%{metric} {100 * round(right) / max(total, 1):.2f} [ {round(right)} / {total} ] {keys}"


def eer_line(figures: Verification, keys: str) -> str:
    return f"%EER {100 * figures.eer:.2f} {keys} minDCF={figures.min_dcf:.3f} Cllr={figures.cllr:.2f}"


def write_results(folder: Path, lines: Iterable[str]) -> None:
    (folder / RESULTS).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def parse_line(line: str) -> dict[str, object]:
    metric, value, *words = line.split()
    counts = {"count": int(words[1]), "total": int(words[3])} if words[0] == "[" else {}
    return {"metric": metric[1:], "value": float(value), **counts, **parse_keys(" ".join(words[5 if counts else 0 :]))}
