"""Intervals of time, as pairs of a start and an end."""

from collections.abc import Iterable
from typing import TypeAlias, TypeVar

Interval: TypeAlias = tuple[float, float]
Moment = TypeVar("Moment", int, float)


def merged(intervals: Iterable[tuple[Moment, Moment]], gap: float = 0) -> list[tuple[Moment, Moment]]:
    """Their union in order, with those that are at most `gap` apart made one. Empty ones that stand alone go."""
    union: list[tuple[Moment, Moment]] = []
    for start, end in sorted(intervals):
        if union and start - union[-1][1] <= gap:
            union[-1] = union[-1][0], max(end, union[-1][1])
        elif end > start:
            union.append((start, end))
    return union
