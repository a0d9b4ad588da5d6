"""Local days and hours, across clock changes. Moments are seconds since 1970."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone, tzinfo

import numpy as np

from arasid.util.arrays import Array
from arasid.util.intervals import Interval, merged

QUARTER = 900  # every time zone's hours, and so its days and its changes, start on a quarter of an hour
HOUR, DAY = 3600, 86400
LONGEST_SHOWN_GAP = 366 * DAY  # a longer one is a clock that was never set


def seconds_in(intervals: Iterable[Interval], windows: Array) -> Array:
    """How much of each window, shaped (windows, 2), the intervals cover."""
    union = np.array(merged(intervals) or [(0.0, 0.0)])
    lengths = np.diff(union).ravel()
    so_far = np.stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)], axis=1)
    return np.diff(np.interp(windows, union.ravel(), so_far.ravel())).ravel()


class LocalTime:
    """Without a `zone`, the clock is the one in the events' own stamps: that of the place where they were heard."""

    def __init__(self, length: int, zone: tzinfo | None) -> None:
        self._length, self._zone = length, zone
        self._offsets: dict[int, timedelta] = {}
        self.labels: dict[int, str] = {}

    def _period(self, quarter: int, offset: timedelta) -> tuple[int, str]:
        local = datetime.fromtimestamp(quarter * QUARTER, self._zone or timezone(offset))
        if self._length == DAY:
            return local.toordinal(), local.date().isoformat()
        # By the moment at which it starts, so that the hour which comes twice in autumn is two.
        return quarter - local.minute // 15, local.replace(minute=0).isoformat(timespec="minutes")

    def period(self, quarter: int, stamp: datetime) -> int:
        """The period of a quarter of an hour in which an event with this stamp goes on. Periods sort by time."""
        offset = stamp.utcoffset() or timedelta()
        if stamp.timestamp() // QUARTER == quarter:
            offset = self._offsets.setdefault(quarter, offset)
        period, label = self._period(quarter, offset)
        self.labels.setdefault(period, label)
        return period

    def _quarters(self, last: int) -> Iterator[tuple[int, timedelta]]:
        """From a day before the first event to a day after `last`, each with the latest offset that was seen."""
        stamped, margin = sorted(self._offsets), DAY // QUARTER + 8
        start = stamped[0] - margin
        for own, following in zip(stamped, [*stamped[1:], max(last, stamped[-1]) + margin], strict=True):
            end = following if (following - own) * QUARTER <= LONGEST_SHOWN_GAP else own + margin
            yield from ((quarter, self._offsets[own]) for quarter in range(start, end))
            start = max(end, following - margin)

    def listening(self, listened: list[Interval], within: Interval, now: float) -> dict[int, Interval]:
        """The seconds listened to, and not, in each whole period that `within` touches. The future is neither."""
        first, last = int(within[0] // QUARTER), int(max(within[0], within[1] - 0.001) // QUARTER)
        quarters = list(self._quarters(last))
        edges = np.minimum((np.array([q for q, _ in quarters])[:, None] + [0, 1]) * QUARTER, max(now, within[1]))
        heard, lengths = seconds_in(listened, edges).tolist(), np.diff(edges).ravel().tolist()
        totals: dict[int, Interval] = defaultdict(lambda: (0.0, 0.0))
        shown = set()
        for (quarter, offset), own, length in zip(quarters, heard, lengths, strict=True):
            period, self.labels[period] = self._period(quarter, offset)
            totals[period] = totals[period][0] + own, totals[period][1] + length - own
            if first <= quarter <= last:
                shown.add(period)
        return {period: totals[period] for period in shown}
