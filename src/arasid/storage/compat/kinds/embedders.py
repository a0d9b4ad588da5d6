"""The embedders in model folders that 0.1.0's `egs/builtin` exported. They share one wide-band log-mel front end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.embedders.base import PieceEmbedder
from arasid.embedders.takes import Arrays, Takes, with_speech
from arasid.frontend.mfcc import cosine_transform
from arasid.frontend.pipeline import deltas
from arasid.frontend.wideband import WIDEBAND, log_mel
from arasid.models.gmm import Gmm
from arasid.models.network import Network
from arasid.storage.names import stored
from arasid.util.arrays import RATE, Array, unit_length

_COSINES = cosine_transform(replace(WIDEBAND, num_ceps=30, cepstral_lifter=0))


def gmm_frames(levels: Array) -> Array:
    """Cepstra and deltas with zero mean and unit variance, since rooms and noise shrink their range."""
    static = levels.astype(np.float32) @ _COSINES
    frames = np.hstack([static, deltas(static)])
    return (frames - frames.mean(axis=0)) / (frames.std(axis=0) + 1e-3)


def network_frames(levels: Array) -> Array:
    """Log-mel frames (..., frames, bands), each band about its own mean."""
    levels = levels.astype(np.float32)
    return 0.3 * (levels - levels.mean(axis=-2, keepdims=True))


class WidebandEmbedder(PieceEmbedder):
    piece, shortest = 5 * RATE, RATE // 10

    @property
    def size(self) -> int:
        """The vector's dimensions."""
        raise NotImplementedError

    def embed_levels(self, pieces: Sequence[Array]) -> Array:
        """One vector from pieces of log-mel frames, each shaped (frames, bands)."""
        raise NotImplementedError

    def piece_features(self, pieces: Sequence[Array]) -> Array:
        return self.embed_levels([log_mel(piece) for piece in pieces])[None]

    def take_features(self, takes: Takes) -> Iterator[Arrays]:
        """Their one row is of all the pieces at once, and cannot be put together from each take's."""
        return with_speech([takes.derived("pieces", self._piece_rows)])


@stored("supervector", "ubm")
@dataclass(frozen=True)
class SupervectorEmbedder(WidebandEmbedder):
    """Each Gaussian's mean shift, weighted by the square root of its evidence."""

    name = "supervector"

    ubm: Gmm

    @property
    def size(self) -> int:
        return self.ubm.means.size

    def embed_levels(self, pieces: Sequence[Array]) -> Array:
        counts, first = np.zeros(len(self.ubm.means), np.float32), np.zeros(self.ubm.means.shape, np.float32)
        for levels in pieces:
            frames = gmm_frames(levels)
            posteriors = self.ubm.posteriors(frames)
            counts += posteriors.sum(axis=0)
            first += posteriors.T @ frames
        return unit_length((self.ubm.centred(counts, first) / np.sqrt(counts + 2)[:, None]).ravel())


@stored("tdnn", "network")
@dataclass(frozen=True)
class TdnnEmbedder(WidebandEmbedder):
    """A time-delay network."""

    name = "network"

    network: Network

    @property
    def size(self) -> int:
        return len(self.network.bias)

    def embed_levels(self, pieces: Sequence[Array]) -> Array:
        return unit_length(np.mean([self.network(network_frames(levels)[None])[0] for levels in pieces], axis=0))


@stored("concatenated", "parts")
@dataclass(frozen=True)
class ConcatenatedEmbedder(WidebandEmbedder):
    """Its parts' vectors end to end, each of unit length."""

    name = "builtin"

    parts: tuple[WidebandEmbedder, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def embed_levels(self, pieces: Sequence[Array]) -> Array:
        return np.concatenate([part.embed_levels(pieces) for part in self.parts])

    def vector(self, features: Array) -> Array:
        ends = np.cumsum([part.size for part in self.parts[:-1]])
        return np.concatenate([unit_length(own) for own in np.split(features.mean(axis=0), ends)])
