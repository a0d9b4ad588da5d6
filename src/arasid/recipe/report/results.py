"""Result lines: one figure a line, with `key=value` pairs to grep for, and what is kept beside them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.report.resampling import Resampled
from arasid.scoring.metrics import Verification
from arasid.util.arrays import Array
from arasid.util.files import atomic_file, read_text

# The files in a folder of results.
RESULTS, MARGINS, CURVES, RESAMPLES = "results", "margins.npz", "det.npz", "resamples.npz"
FIGURES = ("ci95", "minDCF", "Cllr", "min", "max", "variance", "bias", "correlation")
"""Keys that hold further figures. The others say what was measured."""

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    line: str
    resampled: Resampled | None = None
    """In the line's own unit."""
    curve: Array | None = None
    """Miss and false-alarm rates, shaped (2, points)."""

    def with_interval(self, ends: tuple[float, float] | None, decimals: int) -> "Result":
        """With `ci95=` at the end of its line, if there are `ends`."""
        return replace(self, line=f"{self.line} ci95={ends[0]:.{decimals}f}-{ends[1]:.{decimals}f}") if ends else self


def condition_order(condition: str) -> tuple[str, bool, float, str]:
    """Sorts by the other keys, and then clean, 0.5m, 3m and 10m as one would."""
    name, _, rest = condition.partition(" ")
    number = name.removeprefix("rt").removesuffix("m")
    return rest, name != "clean", float(number) if number.replace(".", "", 1).isdecimal() else np.inf, name


def condition_groups(conditions: Sequence[str]) -> list[tuple[str, Array]]:
    """Each condition's keys and rows, in a natural order."""
    places = {name: place for place, name in enumerate(sorted(set(conditions), key=condition_order))}
    labels = np.fromiter(map(places.__getitem__, conditions), np.int32, len(conditions))
    return [(f"condition={name}", np.flatnonzero(labels == place)) for name, place in places.items()]


def families(items: Iterable[tuple[str, T]]) -> dict[str, list[tuple[str, T]]]:
    """Conditions that share their other keys, under the keys of their mean."""
    groups: dict[str, list[tuple[str, T]]] = {}
    for keys, item in items:
        groups.setdefault(" ".join(["condition=mean", *keys.split()[1:]]), []).append((keys, item))
    return groups


def groups_and_means(conditions: Sequence[str]) -> list[tuple[str, Array]]:
    """The keys and rows of each condition, and then of each `condition=mean`, where there are several to average."""
    groups = condition_groups(conditions)
    several = {keys: family for keys, family in families(groups).items() if len(family) > 1}
    return groups + [(keys, np.concatenate([rows for _, rows in family])) for keys, family in several.items()]


def is_mean(keys: str) -> bool:
    return "condition=mean" in keys.split()


def count_line(metric: str, right: float, total: int, keys: str) -> str:
    """`right` may be an expected count. The percentage is exact, and the count beside it is rounded."""
    return f"%{metric} {100 * right / max(total, 1):.2f} [ {round(right)} / {total} ] {keys}"


def count_result(metric: str, right: Array, keys: str, resampled: Resampled, *, interval: bool) -> Result:
    """`right` (tests,) is between 0 and 1, and `resampled` is its mean."""
    percents = replace(resampled, values=100 * resampled.values)
    ends = percents.share_interval(100 * right.mean(), len(right)) if interval else None
    return Result(count_line(metric, right.sum(), len(right), keys), percents).with_interval(ends, 1)


def eer_line(figures: Verification, keys: str) -> str:
    return f"%EER {100 * figures.eer:.2f} {keys} minDCF={figures.min_dcf:.3f} Cllr={figures.cllr:.2f}"


def parse_line(line: str) -> dict[str, object]:
    metric, value, *words = line.split()
    counts = {"count": int(words[1]), "total": int(words[3])} if words[0] == "[" else {}
    return {"metric": metric[1:], "value": float(value), **counts, **parse_keys(" ".join(words[5 if counts else 0 :]))}


def line_keys(line: str) -> dict[str, str]:
    """The keys that say what a line measured."""
    pairs = parse_keys(" ".join(word for word in line.split() if "=" in word))
    return {key: value for key, value in pairs.items() if key not in FIGURES}


def with_keys(line: str, keys: str) -> str:
    """Adds those of `keys` that the line lacks, before its further figures."""
    words, own = line.split(), line_keys(line)
    end = next((place for place, word in enumerate(words) if word.partition("=")[0] in FIGURES), len(words))
    return join(*words[:end], *(f"{k}={v}" for k, v in parse_keys(keys).items() if k not in own), *words[end:])


def write_resamples(path: Path, results: Iterable[Result]) -> None:
    kept = [(result.line, result.resampled) for result in results if result.resampled]
    with atomic_file(path) as partial:
        np.savez(
            partial,
            lines=[line for line, _ in kept],
            values=np.array([own.values for _, own in kept], np.float32),
            speakers=[own.speakers for _, own in kept],
            draws=[own.draws for _, own in kept],
        )


def write_results(folder: Path, results: Iterable[Result | str]) -> None:
    """The lines and, for those that have them, their draws and DET curves."""
    every = [Result(result) if isinstance(result, str) else result for result in results]
    (folder / RESULTS).write_text("".join(f"{result.line}\n" for result in every), encoding="utf-8")
    if any(result.resampled for result in every):
        write_resamples(folder / RESAMPLES, every)
    if curves := {result.line: result.curve for result in every if result.curve is not None}:
        np.savez(folder / CURVES, *curves.values(), lines=list(curves))


def read_results(path: Path) -> list[Result]:
    """The result lines of a file, each with whatever the files beside it keep for just that line."""
    resampled, curves = {}, {}
    if path.with_name(RESAMPLES).exists():
        with np.load(path.with_name(RESAMPLES)) as kept:
            figures = map(Resampled, kept["values"], kept["speakers"].tolist(), kept["draws"].tolist())
            resampled = dict(zip(kept["lines"].tolist(), figures, strict=True))
    if path.with_name(CURVES).exists():
        with np.load(path.with_name(CURVES)) as kept:
            curves = {line: kept[f"arr_{number}"] for number, line in enumerate(kept.get("lines", []))}
    lines = [line for line in read_text(path).splitlines() if line.startswith("%")]
    return [Result(line, resampled.get(line), curves.get(line)) for line in lines]
