"""Intervals of time, as pairs of a start and an end."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

Interval: TypeAlias = tuple[float, float]
Moment = TypeVar("Moment", int, float)


def append_merging(intervals: list[tuple[Moment, Moment]], start: Moment, end: Moment, gap: float = 0) -> None:
    """Lengthens the last interval if this one starts in it, or at most `gap` after it. Otherwise appends it."""
    if intervals and intervals[-1][0] <= start <= intervals[-1][1] + gap:
        intervals[-1] = intervals[-1][0], max(end, intervals[-1][1])
    else:
        intervals.append((start, end))


def _neighbours_merged(intervals: Iterable[tuple[Moment, Moment]], gap: float) -> list[tuple[Moment, Moment]]:
    found: list[tuple[Moment, Moment]] = []
    for start, end in intervals:
        if end > start:
            append_merging(found, start, end, gap)
    return found


def merged(intervals: Iterable[tuple[Moment, Moment]], gap: float = 0) -> list[tuple[Moment, Moment]]:
    """Their union in order, with those that are at most `gap` apart made one. Empty ones count for nothing.

    They are merged before they are sorted too, so that a year's log, which is mostly in order, is never held whole.
    """
    return _neighbours_merged(sorted(_neighbours_merged(intervals, gap)), gap)


def outside(interval: Interval, union: Sequence[Interval]) -> Iterator[Interval]:
    """The parts of the interval that a union, as `merged` gives it, leaves."""
    start, end = interval
    place = bisect_right(union, start, key=lambda own: own[1])
    while place < len(union) and union[place][0] < end:
        if union[place][0] > start:
            yield start, union[place][0]
        start, place = union[place][1], place + 1
    if end > start:
        yield start, end
