"""ARASID 3.7's two thresholds: one that keeps guests out, and one for calls too close to make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.scoring.outcomes import Decision
from arasid.storage.names import stored
from arasid.util.arrays import Array

LLR_MIN_DIFFERENCE = 1.4  # the best member must be four times as likely as the next


@dataclass(frozen=True)
class Evidence:
    """What a segment of speech says about each member. Both arrays are shaped (members,).

    `Thresholds.judge` also takes many segments at once, shaped (..., members).
    """

    scores: Array
    lift: Array
    """How much more than usual each member needs, because a guest would score well here too. It may be negative."""

    @staticmethod
    def pooled(segments: Sequence["Evidence"], weights: Sequence[float] | None = None) -> "Evidence":
        return Evidence(*np.average([(own.scores, own.lift) for own in segments], axis=0, weights=weights))


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    member: int | None
    """Set only for `speaker`."""
    threshold: float
    """What the best member needed."""

    def as_overlap(self) -> "Verdict":
        """For several voices at once, whose mixture names nobody."""
        return Verdict("overlap", None, self.threshold)


@stored("thresholds", "min_score min_difference")
@dataclass(frozen=True)
class Thresholds:
    """The defaults are the paper's."""

    min_score: float = 0.0
    min_difference: float = 0.2

    def needed(self, evidence: Evidence) -> Array:
        """The score that each member must pass."""
        return self.min_score + evidence.lift

    def judge(self, evidence: Evidence) -> tuple[Array, Array, Array]:
        """For each segment: the best member, the score that they must pass, and whether the next is too close."""
        scores, best = evidence.scores, evidence.scores.argmax(axis=-1)
        needed = np.take_along_axis(self.needed(evidence), best[..., None], -1)[..., 0]
        leads = np.diff(np.sort(scores)[..., -2:])  # none in a home of one
        return best, needed, np.any(leads <= self.min_difference, axis=-1)

    def decide(self, evidence: Evidence) -> Verdict:
        best, needed, too_close = self.judge(evidence)
        if not evidence.scores[best] > needed:
            return Verdict("unknown", None, float(needed))
        return Verdict("undecided", None, float(needed)) if too_close else Verdict("speaker", int(best), float(needed))
