"""Any embedder with any back end."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arasid.embedders.base import Embedder
from arasid.embedders.takes import Arrays, Takes
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.rooms.banks import Bank
from arasid.rooms.home_bank import ROOMS, home_copies
from arasid.scoring.backends import Backend, Cosine
from arasid.storage.names import stored
from arasid.systems.base import Embedding, EmbeddingScorer, SpeakerModel, System
from arasid.util.arrays import RATE, Array
from arasid.util.threads import in_order


@stored("vectors", "embedder backend room_seconds")
@dataclass(frozen=True)
class VectorSystem(System):
    embedder: Embedder
    backend: Backend = field(default_factory=Cosine)
    room_seconds: float = 0.0
    """Of a person's speech are also heard in each of twelve home-like rooms, which together make one more copy."""

    @property
    def name(self) -> str:
        return self.embedder.name

    @property
    def frame_model(self) -> tuple[FrontEnd, Gmm] | None:
        return self.embedder.frame_model

    @property
    def vectors(self) -> "VectorSystem":
        return self

    @property
    def part_names(self) -> tuple[str, ...]:
        copies = ("dry", "rooms") if self.room_seconds else ("dry",)
        return tuple(f"{part}-{copy}".strip("-") for part in self.backend.part_names for copy in copies)

    def features(self, samples: Array) -> Array:
        return self.embedder.features(samples)

    def embed_features(self, tests: Sequence[Array], condition: str = "") -> list[Embedding]:
        return list(map(Embedding, self.embedder.vectors(tests)))

    def voiceprint(self, embedding: Embedding) -> Array:
        return self.backend.voiceprints(embedding.values[None])[0]

    def _speaker(self, vectors: Array) -> SpeakerModel:
        return {"sides": self.backend.enrolled_side(self.backend.project(vectors))}

    def _in_rooms(self, recordings: Sequence[Array]) -> Arrays:
        copies = home_copies(self.embedder.pieces(recordings), round(self.room_seconds * RATE))
        return {"vectors": np.stack([*in_order(self.embedder.embed_pieces, copies)])}

    def enroll_takes(self, takes: Takes, bank: Bank) -> SpeakerModel:
        vectors = self.embedder.bank_vectors(takes, bank)
        if self.room_seconds:  # the rooms hear the speech in turn from its start, and never reach what comes later
            in_rooms = takes.opening(ROOMS * self.room_seconds).derived("copies", self._in_rooms)["vectors"]
            vectors = np.vstack([vectors, np.mean([vectors[0], *in_rooms], axis=0)])
        return self._speaker(vectors)

    def enroll_statistics(self, counts: Array, centred: Array) -> SpeakerModel:
        return self._speaker(self.embedder.from_statistics(counts, centred))

    def pooled_sums(self, copies: Sequence[Array]) -> Arrays:
        return self.embedder.pooled_sums(copies)

    def enroll_sums(self, sums: Arrays) -> SpeakerModel:
        return self._speaker(self.embedder.from_sums(sums))

    def scorer(self, speakers: Sequence[SpeakerModel]) -> EmbeddingScorer:
        score, parts = self.backend.scorer(np.vstack([own["sides"] for own in speakers])), len(self.backend.part_names)

        def scores(tests: Sequence[Embedding]) -> Array:
            table = score(np.stack([own.values for own in tests]))
            return table.reshape(parts, len(speakers), -1, len(tests)).transpose(3, 1, 0, 2)

        return scores
