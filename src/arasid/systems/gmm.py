"""ARASID's GMM-UBM system, which has no vectors: it scores frames against adapted means."""

from collections.abc import Sequence
from dataclasses import dataclass

from arasid.embedders.statistics import bank_statistics, pooled_statistics
from arasid.embedders.takes import Arrays, Takes
from arasid.frontend.pipeline import extract, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import AdaptedModels, Gmm, map_offsets
from arasid.rooms.banks import Bank
from arasid.storage.names import stored
from arasid.systems.base import Embedding, EmbeddingScorer, SpeakerModel, System
from arasid.util.arrays import Array


@stored("gmm-ubm", "front_end ubm relevance")
@dataclass(frozen=True)
class GmmSystem(System):
    front_end: FrontEnd
    ubm: Gmm
    relevance: float = 10.0

    @property
    def name(self) -> str:
        return "gmm"

    @property
    def frame_model(self) -> tuple[FrontEnd, Gmm]:
        return self.front_end, self.ubm

    def features(self, samples: Array) -> Array:
        return model_frames(extract(samples, self.front_end), self.front_end)

    def embed_features(self, tests: Sequence[Array], condition: str = "") -> list[Embedding]:
        return list(map(Embedding, tests))

    def enroll_takes(self, takes: Takes, bank: Bank) -> SpeakerModel:
        return self.enroll_sums(bank_statistics(self.front_end, self.ubm, takes, bank))

    def enroll_statistics(self, counts: Array, centred: Array) -> SpeakerModel:
        return {"offsets": map_offsets(counts, centred, self.relevance)}

    def pooled_sums(self, copies: Sequence[Array]) -> Arrays:
        return pooled_statistics(self.ubm, copies)

    def enroll_sums(self, sums: Arrays) -> SpeakerModel:
        return self.enroll_statistics(**sums)

    def scorer(self, speakers: Sequence[SpeakerModel]) -> EmbeddingScorer:
        models = AdaptedModels(self.ubm, [speaker["offsets"] for speaker in speakers])
        return lambda tests: models.score([own.values for own in tests]).reshape(len(tests), len(speakers), 1, -1)
