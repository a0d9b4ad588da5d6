"""Writes NIST's RTTM. `labels.py` reads it, among the other forms of labels."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from arasid.errors import require
from arasid.formats.labels import Label


def _field(text: str) -> str:
    return re.sub(r"[\s%]", lambda match: quote(match[0]), text)


def check_file_ids(files: Iterable[str]) -> None:
    """Refuses recordings that one RTTM could not tell apart."""
    owners: dict[str, str] = {}
    for file in files:
        first = owners.setdefault(Path(file).stem, file)
        require(first == file, f"{first} and {file} would share an RTTM file id; rename one, or use --json")


def rttm_line(file: str, channel: int, span: Label) -> str:
    """`channel` counts from 0. Scorers take each pair of file id and channel for a recording of its own."""
    times = f"{span.start:.3f} {span.end - span.start:.3f}"
    return f"SPEAKER {_field(Path(file).stem)} {channel + 1} {times} <NA> <NA> {_field(span.name)} <NA> <NA>"
