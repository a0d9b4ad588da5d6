"""What every system does: embed speech, enrol a person, and score an embedding against those who are enrolled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from arasid.embedders.takes import Arrays, OneTake, Takes
from arasid.errors import ArasidError
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.rooms.banks import Bank
from arasid.rooms.blind import RoomEstimate
from arasid.util.arrays import Array

if TYPE_CHECKING:
    from arasid.systems.vector import VectorSystem

MOST_POOLED_FRAMES = 6000


@dataclass(frozen=True)
class Embedding:
    """What a system keeps of a segment of speech. It owes nothing to who is enrolled."""

    values: Array
    """A vector (dimensions,) or, for a GMM, which has none, frames (frames, features)."""
    condition: str = ""
    """The one that a multi-condition system chose."""

    @staticmethod
    def pooled(embeddings: Sequence["Embedding"], weights: Sequence[float]) -> "Embedding":
        """As of all that speech. Conditions cannot be mixed, so the weightiest embedding's is kept."""
        condition = embeddings[int(np.argmax(weights))].condition
        rows = [row for row, embedding in enumerate(embeddings) if embedding.condition == condition]
        values = [embeddings[row].values for row in rows]
        if values[0].ndim == 2:
            return Embedding(np.vstack(values)[-MOST_POOLED_FRAMES:], condition)
        mean = np.average(values, axis=0, weights=np.array(weights, np.float32)[rows])
        return Embedding(mean * np.linalg.norm(values[0]) / np.linalg.norm(mean), condition)


SpeakerModel: TypeAlias = dict[str, Array]
"""What a system keeps of one person."""

EmbeddingScorer: TypeAlias = Callable[[Sequence[Embedding]], Array]
"""For tests of one condition: scores (tests, people, partial scores, copies). No person's depend on another's."""


class System:
    """Callers ask these properties what a system can do. Those that it lacks are None."""

    @property
    def name(self) -> str:
        """As in `system=` of a result line."""
        raise NotImplementedError

    @property
    def frame_model(self) -> tuple[FrontEnd, Gmm] | None:
        """The front end and UBM, where `features` are frames such as `feats.scp` holds."""
        return None

    @property
    def vectors(self) -> "VectorSystem | None":
        """The embedder and back end, where speech becomes a vector. With several conditions, the clean one's."""
        return None

    @property
    def part_names(self) -> tuple[str, ...]:
        """A name for each partial score of each copy, where they are of different kinds."""
        return ()

    @property
    def variants(self) -> dict[tuple[str, str], "System"]:
        """By name and setup, the systems that share this one's features and speaker models."""
        return {(self.name, "baseline"): self}

    def features(self, samples: Array) -> Array:
        """The costly step, whose rows the recipe stores: frames, or vectors. None of them if there is no speech."""
        raise NotImplementedError

    def condition_in(self, room: RoomEstimate) -> str:
        """The condition whose models are used in this room; empty where there is no choice."""
        return ""

    def embed_features(self, tests: Sequence[Array], condition: str = "") -> list[Embedding]:
        """From each test's one or more rows of `features`. Many at once are far quicker, here and in a `scorer`."""
        raise NotImplementedError

    def embed(self, samples: Array) -> Embedding | None:
        """`samples` are shaped (samples,). None if they hold no speech."""
        features = self.features(samples)
        return self.embed_features([features])[0] if len(features) else None

    def voiceprint(self, embedding: Embedding) -> Array | None:
        """A short unit vector to cluster segments by, where the system has one."""
        return None

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        """From recordings, each shaped (samples,)."""
        return self.enroll_takes(OneTake(recordings), bank)

    def enroll_takes(self, takes: Takes, bank: Bank) -> SpeakerModel:
        """Reaches the audio only through `Takes.derived`, so that a new take need not cost the earlier ones."""
        raise NotImplementedError

    def enroll_statistics(self, counts: Array, centred: Array) -> SpeakerModel:
        """With a `frame_model`: enrols from what `bank_statistics` gave."""
        raise NotImplementedError

    def pooled_sums(self, copies: Sequence[Array]) -> Arrays:
        """From the `features` of each copy of the same speech. Those of different speech can be added."""
        raise NotImplementedError

    def enroll_sums(self, sums: Arrays) -> SpeakerModel:
        """One model from `pooled_sums`."""
        raise NotImplementedError

    def scorer(self, speakers: Sequence[SpeakerModel]) -> EmbeddingScorer:
        raise NotImplementedError

    def for_setup(self, name: str) -> "System":
        """Just what one of Avila et al.'s setups needs, for export."""
        if name:
            raise ArasidError(f"only multi-condition models have setups such as {name!r}")
        return self
