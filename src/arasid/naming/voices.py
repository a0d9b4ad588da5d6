"""Names a `Diarization`'s voices, and says how sure each turn is. The equations are those of docs/diarization.md."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from arasid.diarization.result import Diarization, Turn
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.scoring.conversation import Naming, log_odds
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.scoring.outcomes import Decision
from arasid.systems.model import ENOUGH_SPEECH_S
from arasid.util.arrays import Array, sigmoid, unit_length

RIVAL_SECONDS = 2
RIVAL_SHORTFALL = 3  # times the difference that tells two members apart
PART_ALLOWANCE = 1.0  # log-odds; a wrong part costs a second, and a wrong voice all that a guest says
DECISIONS: tuple[Decision, ...] = get_args(Decision)
SPEAKER, UNKNOWN, UNDECIDED, OVERLAP = map(DECISIONS.index, ("speaker", "unknown", "undecided", "overlap"))


class NamedTurn(NamedTuple):
    turn: Turn
    cluster: int
    evidence: Evidence
    """Its voice's."""
    verdict: Verdict
    confidence: float | None

    def answer(self, household: Household, file: str, first_channel: int, voice: int | None) -> Answer:
        place = file, first_channel + self.turn.channel, self.turn.start, self.turn.end
        return replace(
            household.answer_with(self.evidence, self.verdict, *place), voice=voice, confidence=self.confidence
        )


def _leads(scores: Array, members: Array) -> Array:
    """How far each row's member is ahead of the best of the others; infinite in a home of one."""
    own = np.eye(scores.shape[1], dtype=bool)[members]
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


@dataclass(frozen=True)
class VoiceEvidence:
    """What the members' models say of each cluster, and of the `wanted` parts. It owes nothing to the guest rate."""

    found: Diarization
    household: Household
    wanted: Array
    live: bool = False

    @property
    def naming(self) -> Naming | None:
        """None for a model that has not been fitted on conversations."""
        fitted = self.household.model.conversation
        return None if fitted is None else fitted.live if self.live else fitted.recorded

    def _pooled(self, groups: Iterable[Array]) -> tuple[Array, Array, Array]:
        """The embedding, the seconds and the acoustics of each group of segments, with a row for each."""
        table, seconds = self.found.segments, self.found.clean_seconds
        each = (
            (seconds[own] @ table.embedding[own], seconds[own].sum(), seconds[own] @ table.acoustics[own])
            for own in groups
        )
        sums, totals, acoustics = map(np.array, zip(*each, strict=True))
        length = np.linalg.norm(table.embedding[0].astype(np.float32))
        return (length * unit_length(sums)).astype(np.float32), totals, acoustics / totals[:, None]

    @cached_property
    def _clusters(self) -> tuple[Array, Array, Array]:
        order = np.argsort(self.found.clusters, kind="stable")
        return self._pooled(np.split(order, np.cumsum(np.bincount(self.found.clusters))[:-1]))

    @cached_property
    def voices(self) -> Evidence:
        """Shaped (clusters, members)."""
        return self.household.scorer.evidence_of(*self._clusters)

    @cached_property
    def members(self) -> Array:
        """Whom each cluster sounds most like."""
        return self.voices.scores.argmax(axis=1)

    def _margins(self, evidence: Evidence, members: Array) -> Array:
        """How far each row's member's score is above what one window would need."""
        return (evidence.scores - self.household.thresholds(None).needed(evidence))[np.arange(len(members)), members]

    @cached_property
    def alone(self) -> Array:
        """For each cluster, whether no other is long enough to compare it with."""
        long = self._clusters[1] >= RIVAL_SECONDS
        return long.sum() == long

    def _among_others(self) -> list[Array]:
        """A guest who sounds like a member is given away by that member's own voice, or by a room that lifts all."""
        (embeddings, seconds, _), system = self._clusters, self.household.model.system.vectors
        assert system
        voiceprints, theirs = system.backend.voiceprints(embeddings), self.voices.scores[:, self.members].T
        ahead, others = theirs - np.diag(theirs)[:, None], 1 - np.eye(len(seconds))
        rival = np.where(others * seconds >= RIVAL_SECONDS, ahead, -np.inf).max(axis=1)
        shares = others * np.minimum(seconds / (3 * RIVAL_SECONDS), 1)
        shares /= shares.sum(axis=1, keepdims=True) + 0.5
        means = ((shares * own).sum(axis=1) for own in (1, ahead, voiceprints @ voiceprints.T))
        return [np.clip(rival, -4, 8), np.clip(rival, 0, 8), *means]

    @cached_property
    def voice_terms(self) -> Array:
        """(8), shaped (clusters, terms)."""
        (count, size), parts = self.voices.scores.shape, self.found.parts
        # Where a voice's segments disagree, their mean is far from any one embedding, and scores too low.
        cohesion = (np.bincount(parts.cluster, parts.likeness, count) + 0.5) / (
            np.bincount(parts.cluster, None, count) + 1
        )
        terms = [
            self._margins(self.voices, self.members),
            self.voices.lift[np.arange(count), self.members],
            np.minimum(_leads(self.voices.scores, self.members), 3),
            np.clip(self._clusters[1], RIVAL_SECONDS, ENOUGH_SPEECH_S) ** -0.5,
            cohesion,
            np.full(count, np.log(size)),
        ]
        return np.column_stack(
            [*terms, *self._among_others(), self.alone, self.alone * terms[0], self.alone * terms[3]]
        )

    @cached_property
    def part_terms(self) -> Array:
        """(9), shaped (wanted, terms): the part against its voice, and against the member whom that sounds like."""
        parts = self.found.parts[self.wanted]
        members, terms = self.members[parts.cluster], [np.minimum(self.voice_terms[parts.cluster, 0], 6)]
        for groups in (parts.segment[:, None], [np.unique(own) for own in parts.neighbours]):
            evidence = self.household.scorer.evidence_of(*self._pooled(groups))
            terms += [self._margins(evidence, members), np.minimum(_leads(evidence.scores, members), 3)]
        return np.column_stack([parts.terms, *terms])


def name_odds(voice_terms: Array, part_terms: Array, naming: Naming) -> tuple[Array, Array]:
    """(10): for each part, what is held against the level, and the probability that the member's name is right.

    The product itself would cut up a voice that only just passes, so its two factors must each pass.
    """
    of_voice, of_part = log_odds(voice_terms, naming.member), log_odds(part_terms, naming.turn)
    return np.minimum(of_voice, of_part + PART_ALLOWANCE), sigmoid(of_voice) * sigmoid(of_part)


def rival_verdicts(voices: Evidence, thresholds: Thresholds) -> list[Verdict]:
    """For a model that has not been fitted on conversations, and `voices` shaped (voices, members).

    Each is judged as a window is. Where two pass for one member, one that falls well short is taken for a guest.
    """
    rivals = voices.scores.max(axis=0) - RIVAL_SHORTFALL * thresholds.min_difference - thresholds.min_score
    return [
        thresholds.decide(Evidence(*own)) for own in zip(voices.scores, np.maximum(voices.lift, rivals), strict=True)
    ]


def voice_verdicts(heard: VoiceEvidence, guest_rate: float | None) -> list[Verdict]:
    """For each cluster. Its `threshold` is the score at which it would just pass."""
    thresholds, naming = heard.household.thresholds(guest_rate), heard.naming
    if not naming:
        return rival_verdicts(heard.voices, thresholds)
    excesses = (log_odds(heard.voice_terms, naming.member) - naming.level(guest_rate, heard.alone)) / naming.member[0]
    lifts = heard.voices.scores.max(axis=1) - excesses - thresholds.min_score
    return [
        thresholds.decide(Evidence(own, np.full(len(own), lift)))
        for own, lift in zip(heard.voices.scores, lifts, strict=True)
    ]


def named_turns(heard: VoiceEvidence, guest_rate: float | None) -> Iterator[NamedTurn]:
    """The wanted parts as turns, in order. A doubtful part is a turn of its own, and names nobody."""
    found, verdicts = heard.found.of(heard.wanted), voice_verdicts(heard, guest_rate)
    if not len(heard.wanted):
        return
    clusters = found.parts.cluster
    decisions = np.array([DECISIONS.index(own.decision) for own in verdicts])[clusters]
    decisions[(decisions == UNKNOWN) & ~heard.found.is_voice[clusters]] = UNDECIDED
    chances, sure = sigmoid(found.belonging), found.belonging > (decisions == SPEAKER)
    if naming := heard.naming:
        odds, of_member = name_odds(heard.voice_terms[clusters], heard.part_terms, naming)
        sure = np.where(decisions == SPEAKER, odds > naming.level(guest_rate, heard.alone[clusters]), sure)
        of_guest = chances * sigmoid(log_odds(heard.voice_terms, naming.guest))[clusters]
        chances = np.where(decisions == UNKNOWN, of_guest, of_member)
    decisions = np.where(sure, decisions, np.where(found.segments.overlapped[found.parts.segment], OVERLAP, UNDECIDED))
    for turn in found.turns(decisions):
        cluster, decision = int(clusters[turn.parts[0]]), DECISIONS[decisions[turn.parts[0]]]
        verdict = Verdict(
            decision, verdicts[cluster].member if decision == "speaker" else None, verdicts[cluster].threshold
        )
        chance = np.average(chances[turn.parts], weights=found.segments.seconds[found.parts.segment[turn.parts]])
        evidence = Evidence(heard.voices.scores[cluster], heard.voices.lift[cluster])
        yield NamedTurn(turn, cluster, evidence, verdict, round(float(chance), 3) if naming else None)
