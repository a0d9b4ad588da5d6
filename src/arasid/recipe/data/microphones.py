"""A lab's table of microphones and their distances, as a spreadsheet saves it."""

import csv
import re
import unicodedata
from pathlib import Path

from arasid.errors import ArasidError, require
from arasid.util.files import read_text

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
UNIT_NAMES = {"metres": "m", "meters": "m", "metre": "m", "meter": "m", "feet": "ft"}
FARTHEST_M = 30


def _unit(text: str, place: str) -> float:
    unit = UNIT_NAMES.get(text, text)
    require(unit in METRES, f"{place}: unknown unit {text!r}; use {', '.join(METRES)}")
    return METRES[unit]


def _find_header(lines: list[str], path: Path) -> tuple[int, str, int, int, str]:
    """The header's line number, the delimiter, the two columns, and the distance column's unit."""
    for number, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = [
                cell.strip().lower()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            names = [
                n
                for n, cell in enumerate(cells)
                if re.fullmatch(r"(mic|microphone|channel)s?([ _]?(name|id|number|no\.?|#))?", cell)
            ]
            distances = [n for n, cell in enumerate(cells) if cell.startswith("distance")]
            if names and distances:
                require(len(distances) == 1, f"{path}:{number + 1}: there are two distance columns")
                words = re.findall(r"[a-z]+", cells[distances[0]].removeprefix("distance"))
                return number, delimiter, names[0], distances[0], words[-1] if words else "m"
    raise ArasidError(f"{path}: no row names the columns 'microphone' and 'distance'")


def read_microphones(path: Path) -> dict[str, float]:
    """Each microphone's name and its distance in metres."""
    lines = unicodedata.normalize("NFKC", read_text(path)).splitlines()  # no-break spaces, full-width digits
    first, delimiter, name_column, distance_column, unit = _find_header(lines, path)
    width = len(next(csv.reader(lines[first:], delimiter=delimiter)))
    distances: dict[str, float] = {}
    for number, row in enumerate(csv.reader(lines[first + 1 :], delimiter=delimiter, skipinitialspace=True), first + 2):
        place, cells = f"{path}:{number}", [cell.strip() for cell in row] + [""] * width
        if not any(cells) or cells[0].startswith("#") or cells[name_column].lower() == "total":
            continue
        require(not any(cells[width:]), f"{place}: more cells than columns; write a distance as 1.5, not 1,5")
        name, text = re.sub(r"^(\d+)[.,]0+$", r"\1", cells[name_column]), cells[distance_column]  # 1.0 is channel 1
        value = re.fullmatch(r"(\d*[.,]?\d+(?:e[+-]?\d+)?)\s*([a-z]*)", text.lower())
        if not name or not value:
            raise ArasidError(f"{place}: expected a microphone and a distance, found {name!r} and {text!r}")
        require(name not in distances, f"{place}: microphone {name} is listed twice")
        distances[name] = round(float(value[1].replace(",", ".")) * _unit(value[2] or unit, place), 3)
        require(
            distances[name] <= FARTHEST_M,
            f"{place}: {text} is over {FARTHEST_M} m; name the unit, as in 'distance (cm)'",
        )
    require(distances, f"{path} lists no microphones")
    return distances
