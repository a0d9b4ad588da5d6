"""What the members' models say about voices: which groups are one person, and who that is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from arasid.conversation.grouping import Prior
from arasid.conversation.household import Household
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Evidence, Thresholds, Verdict
from arasid.systems.model import Segment
from arasid.util.arrays import Array

# All in natural-log likelihood ratios.
PRIOR_WEIGHT, PRIOR_FLOOR = 0.75, -6.0
MEMBER_ODDS = 0.25
"""Of a voice being a given member and not a guest. At the threshold, the two are taken to be equally likely."""
RIVAL_SHORTFALL = 4.0
DOUBT, LEAST_TURN, LIVE_SHORTFALL = 1.0, -2.0, 1.0
USUAL_LEAD, LEAD_WEIGHT, LEAD_LIFTS = 4.5, 0.6, (-2.0, 1.0)
"""A voice's lead is its score for a member less the other voices' mean score for them."""
LEAST_NEEDED = LLR_MIN_DIFFERENCE
"""No lead lowers a threshold below this: the best of several unlike strangers stands out too."""
FEWEST_OTHERS, LONE_LIFT = 2, 0.5
POOLED_SECONDS = 3, 12
"""Over these, a voice turns from a window, which the threshold was fitted on, into pooled evidence."""


def _in_llrs(scores: Array, thresholds: Thresholds) -> Array:
    """Uncalibrated scores too, on a scale that their `min_difference` sets."""
    return scores * LLR_MIN_DIFFERENCE / max(thresholds.min_difference, 0.05)


def members_prior(household: Household, segments: Sequence[Segment | None]) -> Prior:
    """`segments` has each row's evidence. The guest rate that was asked for changes names, never the grouping."""
    thresholds, odds_before = household.thresholds(None), np.append(np.full(len(household.names), MEMBER_ODDS), 1)

    @cache
    def chances(rows: tuple[int, ...]) -> Array:
        evidence = household.score(Segment.pooled([own for row in rows if (own := segments[row])]))
        odds = np.append(_in_llrs(evidence.scores - thresholds.needed(evidence), thresholds), 0)
        return np.exp(odds - np.logaddexp.reduce(odds))

    def prior(groups: Array) -> Array:
        """The Bayes factor for one person, from each group's chances of being each member, or a guest."""
        each = np.array([chances(tuple(np.flatnonzero(groups == n).tolist())) for n in range(groups.max() + 1)])
        return PRIOR_WEIGHT * np.log(each / odds_before @ each.T + np.exp(PRIOR_FLOOR))

    return prior


def _among_others(evidence: Sequence[Evidence], seconds: Sequence[float], thresholds: Thresholds) -> list[Evidence]:
    """Pooling lifts a look-alike as it does a member. But the member stands out from the others in the same room."""
    unit, scores = float(_in_llrs(np.ones(1), thresholds)[0]), np.array([own.scores for own in evidence])
    counted, found = np.array(seconds) >= POOLED_SECONDS[0], []
    total, count = scores[counted].sum(axis=0), counted.sum() - 1
    for own, length in zip(evidence, seconds, strict=True):
        lift = np.full(len(own.scores), LONE_LIFT)
        if count >= FEWEST_OTHERS:
            lead = unit * (own.scores - (total - own.scores) / count)
            room = np.maximum(unit * thresholds.needed(own) - LEAST_NEEDED, 0)
            lift = np.maximum(np.clip(LEAD_WEIGHT * (USUAL_LEAD - lead), *LEAD_LIFTS), -room)
        found.append(replace(own, lift=own.lift + np.interp(length, POOLED_SECONDS, (0, 1)) * lift / unit))
    return found


def name_voices(evidence: Sequence[Evidence], seconds: Sequence[float], thresholds: Thresholds) -> list[Verdict]:
    """A verdict for each of a recording's voices, given how long each has spoken.

    Grouping has found them to be different people. So where two pass for one member, the one that falls well short of
    the other is more likely a guest who sounds like that member than the member again.
    """
    verdicts = [thresholds.decide(own) for own in _among_others(evidence, seconds, thresholds)]
    best: dict[int, float] = {}
    for own, verdict in zip(evidence, verdicts, strict=True):
        if verdict.member is not None:
            best[verdict.member] = max(best.get(verdict.member, -np.inf), own.scores[verdict.member])
    for row, (own, verdict) in enumerate(zip(evidence, verdicts, strict=True)):
        if verdict.member is not None:
            needed = best[verdict.member] - RIVAL_SHORTFALL / float(_in_llrs(np.ones(1), thresholds)[0])
            if own.scores[verdict.member] < needed:
                verdicts[row] = replace(verdict, decision="unknown", member=None, threshold=float(needed))
    return verdicts


def _unless_doubted(voice: Verdict, scores: Array, seconds: float, least: float) -> Verdict:
    """`scores` and `least` are likelihood ratios. The shorter the turn, the less it can say against its voice."""
    doubted = voice.member is not None and scores[voice.member] < max(least, scores.max()) - DOUBT / seconds
    return replace(voice, decision="undecided", member=None) if doubted else voice


def turn_verdict(voice: Verdict, stretches: Sequence[tuple[Array, float]], thresholds: Thresholds) -> Verdict:
    """A turn inherits its voice's name unless it speaks against it, as one that was grouped wrongly does.

    `stretches` has the scores (members,) and seconds of each of the turn's own.
    """
    if not stretches:
        return voice
    scores, seconds = map(np.array, zip(*stretches, strict=True))
    return _unless_doubted(voice, _in_llrs(seconds @ scores / seconds.sum(), thresholds), seconds.sum(), LEAST_TURN)


def live_turn_verdict(voice: Verdict, turn: Evidence, seconds: float, thresholds: Thresholds) -> Verdict:
    """A newcomer's first words have no voice of their own yet, so a live turn must come near the threshold itself."""
    needed = _in_llrs(thresholds.needed(turn), thresholds)[voice.member or 0]
    return _unless_doubted(voice, _in_llrs(turn.scores, thresholds), seconds, needed - LIVE_SHORTFALL)
