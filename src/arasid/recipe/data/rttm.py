"""Who-spoke-when labels in NIST's RTTM."""

from pathlib import Path

from arasid.study.labels import Span, read_labels


def read_rttm(path: Path) -> list[Span]:
    """Each turn's start, end and speaker, from the labels of one recording."""
    return read_labels(path, path.name)
