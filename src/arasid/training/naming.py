"""Fits the calibration that names voices, on diarised conversations in random homes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from arasid.diarization.clustering import one_hot
from arasid.diarization.diarizer import Diarizer, OnlineDiarizer
from arasid.diarization.result import Diarization
from arasid.diarization.segmenter import LIVE
from arasid.diarization.sound import FRAME
from arasid.naming.household import Household
from arasid.naming.voices import VoiceEvidence, name_odds
from arasid.scoring.conversation import Naming, log_odds
from arasid.scoring.guests import deviate
from arasid.systems.model import Model, Scorer
from arasid.training.calibration import CHECKED_RATES
from arasid.training.diarization import Tagged, left_out_fits, parts_are_right
from arasid.training.heard import HeardConversation
from arasid.training.regression import Examples, fit_log_odds
from arasid.util.arrays import Array, seeded, sigmoid

AIM = 2 / 3  # of the guest rate, since a home has few guests, and one look-alike among them is many points


@dataclass(frozen=True)
class NamingTrials:
    """A row for each part in each home."""

    voice_terms: Array
    part_terms: Array
    alone: Array
    voice_is_member: Array
    """Whether its voice is mostly the member whom it sounds like."""
    voice_is_guest: Array
    right: Array
    """Whether it is mostly that member's."""
    seconds: Array
    guest_seconds: Array
    """Those in which only guests speak."""

    @staticmethod
    def joined(each: Sequence["NamingTrials"]) -> "NamingTrials":
        return NamingTrials(*(np.concatenate([getattr(own, f.name) for own in each]) for f in fields(NamingTrials)))

    @property
    def member_seconds(self) -> Array:
        return self.seconds - self.guest_seconds

    def odds(self, naming: Naming) -> tuple[Array, Array]:
        return name_odds(self.voice_terms, self.part_terms, naming)


def random_homes(model: Model, talk: HeardConversation, count: int) -> list[tuple[Array, Household]]:
    """Each with its members, as rows of `talk.speakers`. Some talkers are guests, and some members are away."""
    rng, people = seeded("homes", talk.corpus, len(talk.table)), len(talk.speakers)
    each = (rng.permutation(people)[: rng.integers(max(1, people // 4), 3 * people // 4 + 1)] for _ in range(count))
    return [(own, Household(list(own), Scorer(model, [talk.speakers[row] for row in own]), "")) for own in each]


def naming_trials(
    talk: HeardConversation, found: Diarization, wanted: Array, members: Array, household: Household
) -> NamingTrials:
    heard, parts = VoiceEvidence(found, household, wanted), found.parts[wanted]
    talkers, named = talk.main_talkers(found.segments, one_hot(found.clusters)), members[heard.members]
    talkers = np.where(talkers < talk.spoken.shape[1], talkers, -1)
    rows = talk.rows_of(found.segments)[parts.segment]
    seconds, by_members = talk.table.seconds[rows], talk.spoken[rows][:, members[members < talk.spoken.shape[1]]]
    return NamingTrials(
        heard.voice_terms[parts.cluster],
        heard.part_terms,
        heard.alone[parts.cluster],
        (talkers == named)[parts.cluster],
        ~np.isin(talkers, members)[parts.cluster],
        parts_are_right(talk, found, named)[wanted],
        seconds * talk.speech[rows],
        seconds * np.maximum(talk.speech[rows] - by_members.sum(axis=1), 0),
    )


def replayed(diarizer: Diarizer, talk: HeardConversation) -> Iterator[tuple[Diarization, Array]]:
    """As `listen` would find it at the end of each utterance, with the parts that are new."""
    online, table, first = OnlineDiarizer(diarizer), talk.table, 0
    for row in range(1, len(table) + 1):
        if row == len(table) or table.pause_before[row] or table.end[row] - table.start[first] > LIVE.longest * FRAME:
            found = online.add(table[first:row])
            if len(wanted := np.flatnonzero(found.parts.segment >= len(found.segments) - (row - first))):
                yield found, wanted
            first = row


def _fit_weights(each: Sequence[NamingTrials]) -> Naming:
    own = NamingTrials.joined(each)
    member, guest = (
        fit_log_odds([Examples(own.voice_terms, targets, own.seconds)])
        for targets in (own.voice_is_member, own.voice_is_guest)
    )
    # Given that the voice is the member's, and above all where that is believed.
    weights = own.seconds * own.voice_is_member * sigmoid(log_odds(own.voice_terms, member) + 2)
    return Naming(member, guest, fit_log_odds([Examples(own.part_terms, own.right, weights)]), np.zeros((2, 2)))


def _needed(odds: Array, errors: Array, rate: float) -> float:
    """The log-odds above which the `errors` add up to `rate`."""
    order = np.argsort(-odds)
    return float(odds[order][min(int(np.cumsum(errors[order]).searchsorted(rate)), len(odds) - 1)])


def _level_line(scored: Sequence[tuple[Array, Array]]) -> tuple[float, float]:
    """From each corpus's log-odds and guests' seconds. The corpora weigh the same."""
    odds, shares = map(np.concatenate, zip(*((own, each / max(each.sum(), 1)) for own, each in scored), strict=True))
    (near, low), (far, high) = ((deviate(r, 1), _needed(odds, shares / len(scored), AIM * r)) for r in CHECKED_RATES)
    slope = max((high - low) / (far - near), 1.0)  # a handful of voices has no tail to measure
    return slope, low - slope * near


def fit_naming(trials: Tagged[NamingTrials]) -> dict[str, Naming]:
    """As `left_out_fits`. All have the levels that give the rates, as a mean over the corpora that were left out."""
    fits, scored = left_out_fits(trials, _fit_weights), []
    for name in dict.fromkeys(corpus for corpus, _ in trials):
        own = NamingTrials.joined([item for corpus, item in trials if corpus == name])
        scored.append((own, own.odds(fits[name])[0]))
    levels = [
        _level_line([(odds, t.guest_seconds * (t.alone == alone)) for t, odds in scored]) for alone in (False, True)
    ]
    return {name: replace(own, levels=np.array(levels)) for name, own in fits.items()}
