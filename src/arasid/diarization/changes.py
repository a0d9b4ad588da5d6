"""Where the talker may change within unbroken speech. Cutting too often costs little: clustering joins the parts."""

from itertools import pairwise

import numpy as np

from arasid.diarization.speech import CHANGE, OVERLAP, PITCH, POSTERIOR
from arasid.util.arrays import Array, logit, moving_mean, runs

# In frames.
SHORTEST, LONGEST = 8, 35
REACHES = 2, 16, 32
CUT_ODDS = -2.0


def _sides(totals: Array, reach: int) -> tuple[Array, Array, Array]:
    """From running totals: the log means before and after each frame, and the frames on the shorter side."""
    at = np.arange(len(totals) - 1)
    middle = np.maximum(at, 1)
    first, last = np.maximum(middle - reach, 0), np.minimum(at + reach, len(at))
    before, after = middle - first, last - at
    means = (totals[middle] - totals[first]) / before[:, None], (totals[last] - totals[at]) / after[:, None]
    return np.log(means[0]), np.log(means[1]), np.minimum(before, after)


def change_terms(magnitudes: Array, activity: Array) -> Array:
    """The evidence (frames, terms) for a change at each frame's start, from mel `magnitudes` (frames, bands)."""
    totals, terms = np.cumsum(np.pad(magnitudes, ((1, 0), (0, 0))), axis=0, dtype=float), []
    for reach in REACHES:
        before, after, frames = _sides(totals, reach)
        step = after - before
        # The shape goes with the words, and the ripple on it with the voice and the seat.
        shape = moving_mean(step.T, 3).T
        terms += [step.mean(axis=1), np.log(shape.var(axis=1) + 1e-4), np.log((step - shape).var(axis=1) + 1e-4)]
    level = np.log(magnitudes.mean(axis=1))
    heard = moving_mean(activity, 1)
    terms += [np.log(frames), moving_mean(level, 12) - moving_mean(level, 1), logit(heard[:, POSTERIOR])]
    return np.column_stack([*terms, np.log(heard[:, OVERLAP] + 1e-12), heard[:, PITCH], activity[:, CHANGE]])


def _cuts(odds: Array, first: int, last: int) -> list[int]:
    """At the likeliest change while that is likely enough, and otherwise near the middle of what is too long."""
    for margin, wanted in ((SHORTEST, CUT_ODDS), (2 * SHORTEST, -np.inf if last - first > LONGEST else np.inf)):
        inner = odds[first + margin : max(last - margin + 1, 0)]
        if len(inner) and inner.max() > wanted:
            cut = first + margin + int(inner.argmax())
            return _cuts(odds, first, cut) + _cuts(odds, cut, last)
    return [first]


def segment_starts(odds: Array, overlap: Array) -> list[int]:
    """Each segment's first frame, from each frame's log-odds of a change and its posterior of overlap."""
    edges = [0]
    for edge in (edge for run in runs(overlap > 0.5) if run[1] - run[0] >= SHORTEST for edge in run):
        if min(edge - edges[-1], len(overlap) - edge) >= SHORTEST:
            edges.append(edge)
    return [cut for span in pairwise([*edges, len(overlap)]) for cut in _cuts(odds, *span)]
