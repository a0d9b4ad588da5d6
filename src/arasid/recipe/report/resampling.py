"""95% intervals from a bootstrap over speakers, since one person's tests are not independent of each other.

The draws depend on the speakers' names alone. So two figures for the same people are paired, even from different runs.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, ndtr, stdtrit

from arasid.util.arrays import Array, seeded

DRAWS = 1000
PAIRS_AT_ONCE = 1024
# Values of miss less false-alarm rate, 6% apart. A draw's EER lies near zero, and is interpolated between these.
GRID = np.concatenate([-np.geomspace(1, 1e-5, 200), [0], np.geomspace(1e-5, 1, 200)])


@dataclass(frozen=True)
class Resampled:
    """One figure in each draw of the speakers."""

    values: Array
    """Shaped (DRAWS,). NaN where a draw has no such figure."""
    speakers: int
    draws: str
    """A digest of who was drawn when. Figures that share it are paired."""

    def interval(self) -> tuple[float, float] | None:
        """Percentiles, moved outwards as Student's t is from the normal. One speaker gives no interval."""
        values, count = self.values[np.isfinite(self.values)], self.speakers
        if count < 2 or not len(values):
            return None
        tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
        low, high = np.quantile(values, [tail, 1 - tail])
        return float(low), float(high)

    def share_interval(self, percent: float, tests: int) -> tuple[float, float] | None:
        """For a percentage of `tests`: Clopper and Pearson's, for as many independent tests as would vary so much.

        This is Korn and Graubard's (1998). Unlike percentiles, it stays wide where there are few errors, or none.
        """
        if self.speakers < 2:
            return None
        share, variance = percent / 100, np.nanvar(self.values / 100) * self.speakers / (self.speakers - 1)
        worth = min(tests, share * (1 - share) / variance) if variance > 0 and 0 < share < 1 else tests
        worth *= (stdtrit(tests - 1, 0.025) / stdtrit(self.speakers - 1, 0.025)) ** 2
        right, wrong = worth * share, worth * (1 - share)
        low = betaincinv(right, wrong + 1, 0.025) if right > 0 else 0
        return 100 * float(low), 100 * float(betaincinv(right + 1, wrong, 0.975) if wrong > 0 else 1)

    def eer_interval(self, trials: int) -> tuple[float, float] | None:
        """In percent. It reaches at least the rate that `trials` of the rarer kind could hide by showing no error."""
        ends = self.interval()
        return ends and (ends[0], max(ends[1], 100 * (1 - 0.025 ** (1 / trials))))


def difference(first: Resampled, second: Resampled) -> Resampled:
    """`second` less `first`. For other speakers the draws are independent, and so the interval is an unpaired one."""
    return Resampled(second.values - first.values, min(first.speakers, second.speakers), first.draws + second.draws)


def average(figures: Sequence[Resampled]) -> Resampled:
    """Of figures from the same draws."""
    return replace(figures[0], values=np.mean([figure.values for figure in figures], axis=0))


def number_speakers(*columns: Sequence[str]) -> tuple[list[str], list[Array]]:
    """The people's sorted names, and each column as places among them. `ann@1` and `ann@2` are one person."""
    people = {speaker: speaker.partition("@")[0] for column in columns for speaker in set(column)}
    places = {name: place for place, name in enumerate(sorted(set(people.values())))}
    numbers = {speaker: places[name] for speaker, name in people.items()}
    return list(places), [np.fromiter(map(numbers.__getitem__, column), np.int32, len(column)) for column in columns]


class Draws:
    """How often each speaker is drawn, among those of `names` whose places occur in `present`."""

    def __init__(self, names: Sequence[str], *present: Array) -> None:
        places = np.flatnonzero(sum(np.bincount(column, minlength=len(names)) for column in present))
        count, who = len(places), " ".join(names[place] for place in places.tolist())
        drawn = seeded("bootstrap", who).multinomial(count, np.full(count, 1 / count), DRAWS).T
        self._counts = np.zeros((len(names) + 1, DRAWS), np.float32)
        self._counts[places], self._counts[-1] = drawn, 1
        self._count, self._digest = count, hashlib.sha256(who.encode() + drawn.tobytes()).hexdigest()[:16]

    def mean(self, values: Array, speakers: Array, extra: Array | None = None) -> Resampled:
        """Of `values` (tests,), by `speakers` (tests,). `extra` (names,) is added to each speaker's sum."""
        counts = self._counts[:-1]
        sums, tests = (np.bincount(speakers, weights, len(counts)) for weights in (values, None))
        with np.errstate(invalid="ignore", divide="ignore"):
            means = (sums if extra is None else sums + extra) @ counts / (tests @ counts)
        return Resampled(np.where(np.isfinite(means), means, np.nan), int(np.count_nonzero(tests)), self._digest)

    def eer(self, scores: Array, targets: Array, enrolled: Array, tested: Array) -> Resampled:
        """In percent. All four are shaped (trials,). A trial counts once for each drawn pair of its two speakers."""
        steps = _steps(scores, targets)
        missed, rejected = (
            self._below(steps[own], enrolled[own], tested[own], steps.max()) for own in (targets, ~targets)
        )
        with np.errstate(invalid="ignore"):
            miss, alarm = missed / missed[-1], 1 - rejected / rejected[-1]
            gap, each = miss - alarm, np.arange(DRAWS)
            after = (gap >= 0).argmax(axis=0)
            share = gap[after - 1, each] / (gap[after - 1, each] - gap[after, each])
        rates = miss[after - 1, each] + share * (miss[after, each] - miss[after - 1, each])
        return Resampled(100 * rates, self._count, self._digest)

    def _below(self, steps: Array, enrolled: Array, tested: Array, last: int) -> Array:
        """Shaped (last + 2, DRAWS): the drawn trials that lie below each step."""
        size = len(self._counts)
        other = np.where(enrolled == tested, size - 1, np.maximum(enrolled, tested))  # the last row is all ones
        pairs, rows = np.unique(np.minimum(enrolled, tested).astype(np.int64) * size + other, return_inverse=True)
        trials = csr_array((np.ones(len(rows), np.float32), (rows, steps + 1)), shape=(len(pairs), last + 2))
        drawn = np.zeros((last + 2, DRAWS))
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            first, second = np.divmod(pairs[start : start + PAIRS_AT_ONCE], size)
            drawn += trials[start : start + len(first)].T @ (self._counts[first] * self._counts[second])
        return drawn.cumsum(axis=0)


def _steps(scores: Array, targets: Array) -> Array:
    """Each trial's place among a few hundred thresholds, which lie closest where the two error rates cross."""
    own, others, thresholds = np.sort(scores[targets]), np.sort(scores[~targets]), np.unique(scores)
    gap = np.searchsorted(own, thresholds) / len(own) + np.searchsorted(others, thresholds) / len(others) - 1
    near = np.searchsorted(gap, GRID)[:, None] + [-1, 0]
    return np.searchsorted(thresholds[np.unique(near.clip(0, len(gap) - 1))], scores, "right").astype(np.int32) - 1
