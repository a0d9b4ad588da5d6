"""Who-spoke-when labels in NIST's RTTM."""

from pathlib import Path

from arasid.errors import ArasidError
from arasid.recipe.tables import table_rows


def read_rttm(path: Path) -> list[tuple[float, float, str]]:
    """Each turn's start, end and speaker."""
    turns = []
    for number, kind, rest in table_rows(path):
        if kind == "SPEAKER":
            try:
                _, _, start, length, _, _, speaker, *_ = rest.split()
                turns.append((float(start), float(start) + float(length), speaker))
            except ValueError:
                raise ArasidError(
                    f"{path}:{number}: expected 'SPEAKER file channel start length <NA> <NA> name'"
                ) from None
    return turns
