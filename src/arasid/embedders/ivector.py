"""i-vectors of the papers' front end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.embedders.base import Embedder
from arasid.embedders.statistics import bank_statistics, baum_welch, enrolment_pieces, pooled_statistics
from arasid.embedders.takes import Arrays, Takes
from arasid.frontend.pipeline import extract, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.models.ivector import Extractor
from arasid.rooms.banks import Bank
from arasid.storage.names import stored
from arasid.util.arrays import Array


@stored("ivector", "front_end ubm extractor")
@dataclass(frozen=True)
class IvectorEmbedder(Embedder):
    name = "ivector"

    front_end: FrontEnd
    ubm: Gmm
    extractor: Extractor

    @property
    def frame_model(self) -> tuple[FrontEnd, Gmm]:
        return self.front_end, self.ubm

    def features(self, samples: Array) -> Array:
        return model_frames(extract(samples, self.front_end), self.front_end)

    def vector(self, features: Array) -> Array:
        return self.vectors([features])[0]

    def vectors(self, tests: Sequence[Array]) -> Array:
        return self.from_statistics(*baum_welch(self.ubm, tests))

    def pooled_sums(self, copies: Sequence[Array]) -> Arrays:
        return pooled_statistics(self.ubm, copies)

    def from_sums(self, sums: Arrays) -> Array:
        return self.from_statistics(**sums)

    def from_statistics(self, counts: Array, centred: Array) -> Array:
        return self.extractor.extract(counts, centred)

    def pieces(self, recordings: Sequence[Array]) -> list[Array]:
        return enrolment_pieces(recordings)

    def embed_pieces(self, pieces: Sequence[Array]) -> Array:
        return self.vector(np.vstack([self.features(piece) for piece in pieces]))

    def bank_vectors(self, takes: Takes, bank: Bank) -> Array:
        return self.from_sums(bank_statistics(self.front_end, self.ubm, takes, bank))
