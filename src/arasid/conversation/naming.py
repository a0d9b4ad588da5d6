"""What the members' models say about voices: which groups are one person, and who that is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from arasid.arrays import Array
from arasid.conversation.grouping import Prior
from arasid.conversation.household import Household
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Evidence, Thresholds, Verdict
from arasid.systems.model import Segment

# Log-odds of being one person, for two groups that are surely the same member, and surely different members.
SAME_MEMBER, OTHER_MEMBERS = 2.0, -6.0
BENEFIT_OF_DOUBT = 0.0
RIVAL_SHORTFALL = 2.0


def _in_llrs(scores: Array, thresholds: Thresholds) -> Array:
    """Uncalibrated scores too, on a scale that their `min_difference` sets."""
    return scores * LLR_MIN_DIFFERENCE / max(thresholds.min_difference, 0.05)


def members_prior(household: Household, segments: Sequence[Segment | None]) -> Prior:
    """`segments` has each row's evidence. The guest rate that was asked for changes names, never the grouping."""
    thresholds = household.thresholds(None)

    @cache
    def chances(rows: tuple[int, ...]) -> Array:
        evidence = household.score(Segment.pooled([own for row in rows if (own := segments[row])]))
        odds = np.append(_in_llrs(evidence.scores - thresholds.needed(evidence), thresholds) + BENEFIT_OF_DOUBT, 0)
        return np.exp(odds - np.logaddexp.reduce(odds))[:-1]

    def prior(groups: Array) -> Array:
        members = np.array([chances(tuple(np.flatnonzero(groups == n).tolist())) for n in range(groups.max() + 1)])
        same, anyone = members @ members.T, members.sum(axis=1)
        return SAME_MEMBER * same + OTHER_MEMBERS * (np.outer(anyone, anyone) - same)

    return prior


def name_voices(evidence: Sequence[Evidence], thresholds: Thresholds) -> list[Verdict]:
    """A verdict for each of a recording's voices.

    Grouping has found them to be different people. So where two pass for one member, the one that falls well short of
    the other is more likely a guest who sounds like that member than the member again.
    """
    verdicts, best = [thresholds.decide(own) for own in evidence], dict[int, float]()
    for own, verdict in zip(evidence, verdicts, strict=True):
        if verdict.member is not None:
            best[verdict.member] = max(best.get(verdict.member, -np.inf), own.scores[verdict.member])
    for row, (own, verdict) in enumerate(zip(evidence, verdicts, strict=True)):
        if verdict.member is not None:
            needed = best[verdict.member] - RIVAL_SHORTFALL / float(_in_llrs(np.ones(1), thresholds)[0])
            if own.scores[verdict.member] < needed:
                verdicts[row] = replace(verdict, decision="unknown", member=None, threshold=float(needed))
    return verdicts
