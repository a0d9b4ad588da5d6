"""Prints what sets two runs apart: their settings, and each result's difference with its interval."""

import logging
from collections.abc import Iterator
from pathlib import Path

import msgspec

from arasid.errors import ArasidError, require
from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.report.resampling import difference
from arasid.recipe.report.results import RESULTS, Result, line_keys, parse_line, read_results
from arasid.recipe.report.settings import SETTINGS, UNSET, differences, product_settings
from arasid.util.files import read_text

log = logging.getLogger(__name__)

Name = tuple[str, frozenset[tuple[str, str]]]


def _results_file(run: Path) -> Path:
    """A recipe's copy of RESULTS stands for the one in exp/, beside which the draws are kept."""
    found = next((path for path in (run, run / "exp/RESULTS", run / "RESULTS", run / RESULTS) if path.is_file()), None)
    if not found:
        raise ArasidError(f"{run} holds no results; name a work folder whose last stage has run, or a RESULTS file")
    original = found.parent / "exp/RESULTS"
    found = original if original.is_file() and read_text(original) == read_text(found) else found
    scored = (path for pattern in ("*", "*/*") for path in found.parent.glob(f"{pattern}/{RESULTS}"))
    if _reported(found) and (later := next((p for p in scored if p.stat().st_mtime > found.stat().st_mtime), None)):
        log.warning("%s was made after %s; run the last stage again to compare that", later.parent, found)
    return found


def _reported(path: Path) -> bool:
    return path.name == "RESULTS" and path.with_name(SETTINGS).is_file()


def _read_settings(path: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode(read_text(path), type=dict[str, str])
    except msgspec.MsgspecError:
        raise ArasidError(f"{path} is damaged; run the recipe's last stage again") from None


def _setting_lines(first: Path, second: Path) -> list[str]:
    """From all that both runs recorded. A RESULTS file alone has only its head."""
    if _reported(first) and _reported(second):
        settings = [_read_settings(path.with_name(SETTINGS)) for path in (first, second)]
    elif first.name == second.name == RESULTS:
        settings = [product_settings(path.parent) for path in (first, second)]
    else:
        heads = [[line[1:].strip() for line in read_text(p).splitlines() if line[:1] == "#"] for p in (first, second)]
        sides = zip("AB", heads, heads[::-1], strict=True)
        return [f"{side}: {line}" for side, own, other in sides for line in own if line not in other]
    lines = []
    for name, values in differences(*settings).items():
        shown = ("(default)" if value == UNSET and name.startswith("--") else value or '""' for value in values)
        lines.append(f"{name}: {' -> '.join(shown)}")
    return lines


def _by_name(path: Path, keys: str) -> dict[Name, Result]:
    """The lines that have `keys`, under their metric and their other keys."""
    wanted, named = parse_keys(keys).items(), dict[Name, Result]()
    for result in read_results(path):
        try:
            parse_line(result.line)
        except (ValueError, IndexError, ArasidError):
            raise ArasidError(f"{path}: {result.line[:80]!r} is not a result line") from None
        if wanted <= (own := line_keys(result.line).items()):
            earlier = named.setdefault((result.line.split()[0], frozenset(own - wanted)), result)
            if earlier.line != result.line:
                log.warning("%s has two lines with the same keys, and this one is left out: %s", path, result.line)
    require(named, f"{path} has no result line" + f" with {keys}" * bool(keys))
    return named


def _change(before: str, after: str) -> str:
    return f"{float(after) - float(before):+z.{len(after.partition('.')[2])}f}"


def _difference_line(name: Name, first: Result, second: Result) -> str:
    (metric, shared), before, after = name, first.line.split()[1], second.line.split()[1]
    words = [f"{key}={value}" for key, value in line_keys(first.line).items() if (key, value) in shared]
    words += [f"a={before}", f"b={after}"]
    one, other = parse_line(first.line), parse_line(second.line)
    words += [f"{k}={_change(str(one[k]), str(other[k]))}" for k in ("minDCF", "Cllr") if k in one and k in other]
    if first.resampled and second.resampled and (ends := difference(first.resampled, second.resampled).interval()):
        words.append("ci95=" + "..".join(f"{end:+z.{len(after.partition('.')[2])}f}" for end in ends))
        words.append("paired=false" * (first.resampled.draws != second.resampled.draws))
    return join(metric, _change(before, after), *words)


def _lines(first: Path, second: Path, from_keys: str, to_keys: str) -> Iterator[str]:
    before, after = _by_name(first, from_keys), _by_name(second, to_keys)
    shared = [name for name in before if name in after]
    require(shared, "no two lines have the same keys; name the keys that differ with --from-keys and --to-keys")
    yield f"# B less A, where A is {join(str(first), from_keys)} and B is {join(str(second), to_keys)}"
    yield from (f"# {line}" for line in _setting_lines(first, second) or ["Their recorded settings are the same."])
    for side, own, other in (("A", before, after), ("B", after, before)):
        if alone := [result.line for name, result in own.items() if name not in other]:
            yield f"# Only {side} has {len(alone)} of its lines, such as {alone[0]}"
        if not any(result.resampled for result in own.values()):
            yield f"# There are no intervals, since {side} keeps no draws for these lines."
    yield from (_difference_line(name, before[name], after[name]) for name in shared)


def run(first: Path, second: Path, *, from_keys: str = "", to_keys: str = "") -> None:
    print(*_lines(_results_file(first), _results_file(second), from_keys, to_keys), sep="\n")
