"""Baum-Welch statistics of a front end's frames under a UBM, from which both of the papers' systems start."""

from collections.abc import Iterable, Sequence

import numpy as np

from arasid.embedders.takes import Arrays, Takes, each_take, summed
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


def pooled_statistics(ubm: Gmm, copies: Iterable[Array]) -> Arrays:
    """As of one segment. Copies are not more speech, so they are averaged."""
    counts, centred = baum_welch(ubm, copies)
    return {"counts": counts.mean(axis=0, keepdims=True), "centred": centred.mean(axis=0, keepdims=True)}


def bank_statistics(front_end: FrontEnd, ubm: Gmm, takes: Takes, bank: Bank) -> Arrays:
    """`baum_welch`'s `counts` and `centred` for each of the bank's copies. This is most of enrolment's work."""

    def of_piece(piece: Array) -> tuple[Array, Array]:
        return baum_welch(ubm, bank_frames(piece, front_end, bank))

    def of_take(recordings: Sequence[Array]) -> Arrays:
        counts = np.zeros((bank.size, len(ubm.means)), np.float32)
        centred = np.zeros((bank.size, *ubm.means.shape), np.float32)
        for more_counts, more_centred in in_order(of_piece, enrolment_pieces(recordings)):
            counts += more_counts
            centred += more_centred
        return {"counts": counts, "centred": centred} if counts.any() else {}

    return summed(each_take(takes, "statistics", of_take))
