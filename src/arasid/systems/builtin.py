"""The built-in system: a GMM supervector and a small network's embedding, each compared dry and in rooms."""

from collections.abc import Sequence

import numpy as np

from arasid.arrays import RATE, Array, unit_length
from arasid.errors import require
from arasid.frontend.quality import speech_pieces
from arasid.frontend.wideband import gmm_frames, log_mel, network_frames
from arasid.models.comparison import Comparer
from arasid.models.gmm import Gmm
from arasid.models.network import Network
from arasid.rooms.banks import Bank
from arasid.rooms.home_bank import home_copies
from arasid.systems.base import Scorer, SpeakerModel, System

PIECE = 5 * RATE  # what the models were trained on, so longer speech is heard in such pieces
SHORTEST = RATE // 10
KINDS = ("supervector", "network")


def supervector(ubm: Gmm, parts: Sequence[Array]) -> Array:
    """Each Gaussian's mean shift, weighted by the square root of its evidence, from pieces of log-mel frames."""
    counts, first = np.zeros(len(ubm.means), np.float32), np.zeros(ubm.means.shape, np.float32)
    for levels in parts:
        frames = gmm_frames(levels)
        posteriors = ubm.posteriors(frames)
        counts += posteriors.sum(axis=0)
        first += posteriors.T @ frames
    return unit_length((ubm.centred(counts, first) / np.sqrt(counts + 2)[:, None]).ravel())


def embedding(network: Network, parts: Sequence[Array]) -> Array:
    return unit_length(np.mean([network(network_frames(levels)[None])[0] for levels in parts], axis=0))


class BuiltinSystem(System, frozen=True):
    ubm: Gmm
    network: Network
    comparers: tuple[Comparer, Comparer]
    """One for each of `KINDS`."""

    @property
    def part_names(self) -> tuple[str, ...]:
        return tuple(f"{kind}-{where}" for kind in KINDS for where in ("dry", "rooms"))

    def _vectors(self, parts: Sequence[Array]) -> tuple[Array, Array]:
        levels = [log_mel(part) for part in parts]
        return supervector(self.ubm, levels), embedding(self.network, levels)

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> SpeakerModel:
        """The system's own home-like rooms take the place of a bank."""
        parts = [part for recording in recordings for part in speech_pieces(recording, PIECE, SHORTEST)]
        require(parts, "there is no speech to enrol from")
        voice, heard = {}, zip(*map(self._vectors, home_copies(parts)), strict=True)
        for kind, comparer, copies in zip(KINDS, self.comparers, heard, strict=True):
            voice[kind] = comparer.project(np.stack([copies[0], np.mean(copies, axis=0)]))
            voice[f"{kind} cohort"] = comparer.cohort_statistics(voice[kind])
        return voice

    def scorer(self, voices: Sequence[SpeakerModel]) -> Scorer:
        enrolled = [[np.stack([voice[key] for voice in voices]) for key in (kind, f"{kind} cohort")] for kind in KINDS]

        def score(samples: Array) -> Array | None:
            if not (parts := speech_pieces(samples, PIECE, SHORTEST)):
                return None
            each = zip(self.comparers, enrolled, self._vectors(parts), strict=True)
            return np.hstack(
                [comparer.score(vectors, statistics, test) for comparer, (vectors, statistics), test in each]
            )

        return score
