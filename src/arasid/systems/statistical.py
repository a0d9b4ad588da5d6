"""The papers' two systems. Both start from a UBM's statistics of the same frames."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from arasid.arrays import Array
from arasid.errors import require
from arasid.frontend.pipeline import extract, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import AdaptedModels, Gmm, map_offsets
from arasid.models.ivector import Extractor
from arasid.models.plda import Backend
from arasid.rooms.banks import Bank, bank_frames
from arasid.systems.base import Scorer, SpeakerModel, TwoStepSystem, enrolment_pieces

MOST_THREADS = 4


def baum_welch(ubm: Gmm, frames: Array) -> tuple[Array, Array]:
    """Counts, and centred and whitened first-order sums."""
    statistics = ubm.statistics(frames)
    return statistics.counts.astype(np.float32), ubm.centred(statistics.counts, statistics.first)


def stacked_statistics(ubm: Gmm, parts: Iterable[Array]) -> tuple[Array, Array]:
    counts, centred = zip(*(baum_welch(ubm, frames) for frames in parts), strict=True)
    return np.stack(counts), np.stack(centred)


class StatisticalSystem(TwoStepSystem, frozen=True):
    front_end: FrontEnd
    ubm: Gmm

    def voice(self, counts: Array, centred: Array) -> SpeakerModel:
        """A person's models from the statistics of each copy."""
        raise NotImplementedError

    def hear(self, samples: Array) -> Array:
        return model_frames(extract(samples, self.front_end), self.front_end)

    def pooled_voice(self, copies: Sequence[Array]) -> SpeakerModel:
        counts, centred = stacked_statistics(self.ubm, copies)
        return self.voice(counts.mean(axis=0, keepdims=True), centred.mean(axis=0, keepdims=True))

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        return self.voice(*self.bank_statistics(recordings, bank))

    def bank_statistics(self, recordings: Sequence[Array], bank: Bank) -> tuple[Array, Array]:
        """Counts and centred sums for each copy. They are most of enrolment's work, and depend on the UBM alone."""

        def statistics_of(piece: Array) -> tuple[Array, Array]:
            return stacked_statistics(self.ubm, bank_frames(piece, self.front_end, bank))

        counts = np.zeros((bank.size, len(self.ubm.means)), np.float32)
        centred = np.zeros((bank.size, *self.ubm.means.shape), np.float32)
        # Inside a recipe's job the other cores are taken, which path.sh says by allowing one thread.
        threads = 1 if os.environ.get("OMP_NUM_THREADS") == "1" else min(MOST_THREADS, os.cpu_count() or 1)
        with ThreadPoolExecutor(threads) as pool:
            for more_counts, more_centred in pool.map(statistics_of, enrolment_pieces(recordings)):
                counts += more_counts
                centred += more_centred
        require(counts.any(), "there is no speech to enrol from")
        return counts, centred


class GmmSystem(StatisticalSystem, frozen=True):
    relevance: float = 10.0

    def voice(self, counts: Array, centred: Array) -> SpeakerModel:
        return {"offsets": map_offsets(counts, centred, self.relevance)}

    def heard_scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        models = AdaptedModels([voice["offsets"] for voice in voices])
        return lambda frames: models.score(self.ubm, frames).reshape(len(voices), -1) if len(frames) else None


class IvectorSystem(StatisticalSystem, frozen=True):
    extractor: Extractor
    backend: Backend

    def voice(self, counts: Array, centred: Array) -> SpeakerModel:
        return {"vectors": self.backend.project(self.extractor.extract(counts, centred))}

    def heard_scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        compare = self.backend.plda.scorer(np.concatenate([voice["vectors"] for voice in voices]))

        def score(frames: Array) -> Array | None:
            if len(frames) == 0:
                return None
            counts, centred = baum_welch(self.ubm, frames)
            test = self.voice(counts[None], centred[None])["vectors"]
            return compare(test).reshape(len(voices), -1)

        return score
