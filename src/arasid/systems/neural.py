"""A pretrained network's embeddings as a system, compared by cosine, against a cohort, or by PLDA."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np
from msgspec.structs import replace

from arasid.arrays import RATE, Array, pieces, seeded, unit_length
from arasid.audio.files import resample
from arasid.errors import require
from arasid.frontend.quality import speech_pieces
from arasid.models.comparison import Comparer
from arasid.models.plda import Backend
from arasid.rooms.banks import Bank, bank_audio
from arasid.rooms.home_bank import home_copies
from arasid.systems.base import Scorer, SpeakerModel, TwoStepSystem
from arasid.systems.pretrained import Weights, read_weights

PIECE = 8 * RATE
SHORTEST = RATE // 4
BANK_SECONDS = 8  # of a person's speech go into each copy, since a network is slow
OTHER_SPEEDS = (0.86, 1.16)
SAME_NETWORK = 0.9995


def _probe_signal() -> Array:
    """Two seconds of gliding harmonics. Two files that embed it alike hold the same network, however exported."""
    time, order = np.arange(2 * RATE) / RATE, np.arange(1, 50)[:, None]
    phase = 2 * np.pi * (140 * time + 3 * np.sin(5 * time))
    strengths = (1.1 + np.sin(0.7 * order + 9 * time)) * (1.05 + np.sin(23 * time)) / order
    return ((strengths * np.sin(order * phase)).sum(axis=0) / 10 + 0.003 * np.sin(12_000 * time**2)).astype(np.float32)


class NeuralSystem(TwoStepSystem, frozen=True):
    weights: Weights
    probe: Array
    backend: Backend | None = None
    comparer: Comparer | None = None
    sets_own_threshold: bool = False
    """For a network that nobody has calibrated: each voice carries a scale on which zero is a cautious threshold."""

    @staticmethod
    def from_source(source: str) -> "NeuralSystem":
        weights = read_weights(source)
        return NeuralSystem(weights, unit_length(weights.embedder()(_probe_signal())))

    def self_calibrating(self) -> "NeuralSystem":
        return replace(self, sets_own_threshold=True)

    def without_weights(self) -> "NeuralSystem":
        """What may be shipped: our settings for a network, and none of its weights."""
        return replace(self, weights=Weights(self.weights.loader, ""))

    def with_weights_of(self, other: "NeuralSystem") -> "NeuralSystem | None":
        same = self.probe.shape == other.probe.shape and self.probe @ other.probe > SAME_NETWORK
        return replace(self, weights=other.weights) if same else None

    @cached_property
    def _embedder(self) -> Callable[[Array], Array]:
        return self.weights.embedder()

    def _embed(self, parts: Sequence[Array]) -> Array:
        return unit_length(np.array([self._embedder(part) for part in parts]).reshape(len(parts), len(self.probe)))

    def _project(self, heard: Array) -> Array:
        mean = unit_length(heard.mean(axis=0))
        return self.backend.project(mean) if self.backend else mean

    def hear(self, samples: Array) -> Array:
        return self._embed(speech_pieces(samples, PIECE, SHORTEST))

    def pooled_voice(self, copies: Sequence[Array]) -> SpeakerModel:
        return {"vectors": self._project(np.vstack(copies))[None]}

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        parts = [part for recording in recordings for part in speech_pieces(recording, PIECE, SHORTEST)]
        require(parts, "there is no speech to enrol from")
        vectors = [self._project(self._embed(parts))]
        if bank.size > 1:
            rng = seeded("neural bank")
            share = BANK_SECONDS * RATE // min(4, len(parts))
            sample = np.concatenate([parts[n][:share] for n in rng.permutation(len(parts))[:4]])
            vectors += [self._project(self._embed([copy])) for copy in islice(bank_audio(sample, bank), 1, None)]
        return {"vectors": np.stack(vectors)} | (self._own_scale(parts) if self.sets_own_threshold else {})

    def _own_scale(self, parts: Sequence[Array]) -> SpeakerModel:
        """The person in rooms stands for a member, and the same voice at another speed for a close impostor."""
        speech = np.concatenate(parts)[: 60 * RATE]
        first, second = np.array_split(speech, 2)
        reference, tests = self._project(self._embed(pieces(first, PIECE))), pieces(second, 4 * RATE)[:4]
        in_rooms = [copy[number % len(tests)] for number, copy in enumerate(home_copies(tests)[1:])]
        shifted = [resample(test, round(speed * RATE), RATE) for test in tests for speed in OTHER_SPEEDS]
        own, other = (float(np.mean(self._embed(audio) @ reference)) for audio in (in_rooms, shifted))
        return {"zero": np.array(max(other, (own + other) / 2)), "unit": np.array(max(own - other, 0.05))}

    def _comparison(self, enrolled: Array) -> Callable[[Array], Array]:
        if self.backend:
            score = self.backend.plda.scorer(enrolled)
            return lambda test: score(test[None])
        if comparer := self.comparer:
            projected = comparer.project(enrolled)
            return partial(comparer.score, projected, comparer.cohort_statistics(projected))
        return partial(np.matmul, enrolled)

    def heard_scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        compare = self._comparison(np.concatenate([voice["vectors"] for voice in voices]))
        zero, unit = (
            np.array([[voice.get(key, default)] for voice in voices]) for key, default in (("zero", 0), ("unit", 1))
        )

        def score(heard: Array) -> Array | None:
            if len(heard) == 0:
                return None
            return (compare(self._project(heard)).reshape(len(voices), -1) - zero) / unit

        return score
