"""Writes NIST's RTTM. `labels.py` reads it, among the other forms of labels."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from arasid.errors import require
from arasid.formats.labels import NO_NAME, Label, labels_of
from arasid.naming.answers import Answer


def _field(text: str) -> str:
    return re.sub(r"[\s%]", lambda match: quote(match[0]), text)


def check_file_ids(files: Iterable[str]) -> None:
    """Refuses recordings that one RTTM could not tell apart."""
    owners: dict[str, str] = {}
    for file in files:
        first = owners.setdefault(Path(file).stem, file)
        require(first == file, f"{first} and {file} would share an RTTM file id; rename one, or use --json")


def people_in(answer: Answer) -> list[Label]:
    """RTTM lists people, so several at once are a line each. Where they have voices, each has an answer too."""
    if answer.decision != "overlap":
        return labels_of([answer])
    a_guest = answer.voice and max(answer.scores.values()) <= (answer.threshold or 0)
    name = replace(answer, decision="unknown").label if a_guest else NO_NAME
    return [Label(answer.start, answer.end, name)] * (1 if answer.voice else 2)


def rttm_line(file: str, channel: int, span: Label) -> str:
    """`channel` counts from 0. Scorers take each pair of file id and channel for a recording of its own."""
    times = f"{span.start:.3f} {span.end - span.start:.3f}"
    return f"SPEAKER {_field(Path(file).stem)} {channel + 1} {times} <NA> <NA> {_field(span.name)} <NA> <NA>"
