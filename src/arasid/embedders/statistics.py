"""Baum-Welch statistics of a front end's frames under a UBM, from which both of the papers' systems start."""

from collections.abc import Iterable, Sequence

import numpy as np

from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.rooms.banks import Bank, bank_frames
from arasid.util.arrays import RATE, Array, pieces
from arasid.util.threads import in_order

ENROLMENT_PIECE_S = 30


def enrolment_pieces(recordings: Sequence[Array], seconds: float = ENROLMENT_PIECE_S) -> list[Array]:
    """Long recordings are enrolled a piece at a time, as in ARASID 4.1, which also bounds the memory."""
    return [piece for recording in recordings for piece in pieces(recording, round(seconds * RATE)) if len(piece)]


def baum_welch(ubm: Gmm, segments: Iterable[Array]) -> tuple[Array, Array]:
    """Counts (segments, Gaussians), and centred and whitened first-order sums (segments, Gaussians, features)."""
    each = [ubm.statistics(frames) for frames in segments]
    counts = np.stack([statistics.counts for statistics in each]).astype(np.float32)
    return counts, np.stack([ubm.centred(statistics.counts, statistics.first) for statistics in each])


def pooled_statistics(ubm: Gmm, copies: Iterable[Array]) -> tuple[Array, Array]:
    """As of one segment. Copies are not more speech, so they are averaged."""
    counts, centred = baum_welch(ubm, copies)
    return counts.mean(axis=0, keepdims=True), centred.mean(axis=0, keepdims=True)


def bank_statistics(front_end: FrontEnd, ubm: Gmm, recordings: Sequence[Array], bank: Bank) -> tuple[Array, Array]:
    """`baum_welch` for each of the bank's copies. This is most of enrolment's work."""

    def statistics_of(piece: Array) -> tuple[Array, Array]:
        return baum_welch(ubm, bank_frames(piece, front_end, bank))

    counts = np.zeros((bank.size, len(ubm.means)), np.float32)
    centred = np.zeros((bank.size, *ubm.means.shape), np.float32)
    for more_counts, more_centred in in_order(statistics_of, enrolment_pieces(recordings)):
        counts += more_counts
        centred += more_centred
    require(counts.any(), "there is no speech to enrol from")
    return counts, centred
