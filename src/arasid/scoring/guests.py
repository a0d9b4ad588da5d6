"""The threshold that keeps guests out. A guest who is recorded like the members lifts all their scores, and so it."""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from arasid.errors import require
from arasid.storage.names import stored
from arasid.util.arrays import Array

GUEST_RATE = 0.03

Rows: TypeAlias = tuple[tuple[float, ...], ...]


def check_guest_rate(guest_rate: float) -> None:
    require(1e-6 <= guest_rate <= 0.5, f"a guest rate is a share from 0.000001 to 0.5 (0.03 is 3%), not {guest_rate:g}")


def deviate(guest_rate: float, members: int) -> float:
    """How far into a normal tail each member's threshold lies, if a guest is to pass any of them at `guest_rate`."""
    check_guest_rate(guest_rate)
    return NormalDist().inv_cdf((1 - guest_rate) ** (1 / members))


def context(scores: Array, qualities: Array) -> Array:
    """Each member's terms (..., members, terms), from scores (..., members) and their trials' qualities."""
    others = (scores.sum(axis=-1, keepdims=True) - scores) / max(1, scores.shape[-1] - 1)
    return np.concatenate([others[..., None], qualities], axis=-1)


@lru_cache
def _row_for(members: int, sizes: tuple[int, ...], rows: Rows) -> Array:
    shares = [np.interp(np.log(members), np.log(sizes), one) for one in np.eye(len(sizes))]
    return np.array(shares) @ np.array(rows)


@stored("guest-threshold", "sizes lifts levels only_raises")
@dataclass(frozen=True)
class GuestThreshold:
    """Fitted for homes of a few sizes, and interpolated between them. Each table has a row for each size."""

    sizes: tuple[int, ...]
    lifts: Rows
    """The lift is linear in the `context`, and zero on average: its slopes, and then its offset."""
    levels: Rows
    """The level is a line in the `deviate`: its intercept and slope."""
    only_raises: bool = False
    """For levels that were set without the lift."""

    def lift(self, scores: Array, qualities: Array) -> Array:
        """Shaped as `scores` (..., members): what this segment adds to each member's `level`."""
        line = _row_for(scores.shape[-1], self.sizes, self.lifts)
        lift = context(scores, qualities)[..., : len(line) - 1] @ line[:-1] + line[-1]
        return np.maximum(lift, 0) if self.only_raises else lift

    def level(self, guest_rate: float, members: int, asked: int) -> float:
        """The usual threshold in a home of `members`, of whom a guest may be taken for `asked`."""
        intercept, slope = _row_for(members, self.sizes, self.levels)
        return float(intercept + slope * deviate(guest_rate, asked))
