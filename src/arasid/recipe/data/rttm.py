"""Who-spoke-when labels in NIST's RTTM."""

from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.tables import parse_number, table_rows


def read_rttm(path: Path) -> list[tuple[float, float, str]]:
    """Each turn's start, end and speaker, from the labels of one recording."""
    turns, files = [], set()
    for number, kind, rest in table_rows(path):
        if kind == "SPEAKER":
            place, fields = f"{path}:{number}", rest.split()
            require(len(fields) >= 7, f"{place}: expected 'SPEAKER file channel start length <NA> <NA> name'")
            start, length = (parse_number(text, place) for text in fields[2:4])
            require(min(start, length) >= 0, f"{place}: times cannot be negative")
            turns.append((start, start + length, fields[6]))
            files.add(fields[0])
    require(len(files) == 1, f"{path} must label one recording, and labels {len(files)}")
    return turns
