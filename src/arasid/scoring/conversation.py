"""The fitted numbers by which one speaker model tells voices apart and names them. docs/diarization.md explains each.

Each set of weights is a logistic regression: a slope for each term, and then the offset.
"""

from dataclasses import dataclass

import numpy as np

from arasid.scoring.guests import GUEST_RATE, deviate
from arasid.storage.names import stored
from arasid.util.arrays import Array


def log_odds(terms: Array, weights: Array) -> Array:
    """Shaped as `terms` (..., terms), less their last axis."""
    return terms @ weights[:-1] + weights[-1]


@stored("speaker-hmm", "whitening precision scatters spreads sharpnesses transition")
@dataclass(frozen=True)
class SpeakerHmm:
    """Three of these have a value for each stream of evidence: the voiceprint, and the long-term spectrum."""

    whitening: Array
    """Evens out how one person's long-term spectrum varies. Shaped (bands, bands - 1)."""
    precision: Array
    """A segment's log precision is linear in its length, overlap and faintness: the slopes."""
    scatters: Array
    """One person's variance in a second of speech, until a recording shows its own."""
    spreads: Array
    """The variance between people, over that within one."""
    sharpnesses: Array
    """How many independent dimensions the stream is worth."""
    transition: Array
    """Weights for a change of talker between two segments."""


@stored("naming", "member guest turn levels")
@dataclass(frozen=True)
class Naming:
    member: Array
    """Weights for a voice being the member whom it sounds most like."""
    guest: Array
    """For its being no member."""
    turn: Array
    """For one of a member's voice's segments being that member's."""
    levels: Array
    """The log-odds that a name needs is a line in the guest rate's normal deviate: its slope and offset.

    There is a row for a voice among others, and one for a voice alone, so that the rate holds for each.
    """

    def level(self, guest_rate: float | None, alone: Array) -> Array:
        """Shaped as `alone`, and never below even odds."""
        return np.maximum(self.levels @ (deviate(guest_rate or GUEST_RATE, 1), 1), 0)[alone.astype(int)]


@stored("conversation", "change hmm merge stray belonging recorded live")
@dataclass(frozen=True)
class ConversationModel:
    change: Array
    """Weights for a change of talker at a frame."""
    hmm: SpeakerHmm
    merge: Array
    """For two clusters being one person."""
    stray: Array
    """For a segment being no speech."""
    belonging: Array
    """For a segment being said by its voice's person."""
    recorded: Naming
    live: Naming
