"""What every embedder does."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import ClassVar

import numpy as np

from arasid.embedders.takes import Arrays, Takes, each_take
from arasid.frontend.quality import speech_pieces
from arasid.frontend.settings import FrontEnd
from arasid.models.gmm import Gmm
from arasid.rooms.banks import Bank, bank_audio
from arasid.util.arrays import RATE, Array, seeded, unit_length
from arasid.util.threads import in_order

BANK_SECONDS = 8  # of a person's speech go into each copy, since a network is slow
BANK_DRAWN_FROM_S = 60


class Embedder:
    """Works in two steps, so that the recipe can store what the first gives: features, and from them a vector."""

    name: ClassVar[str]
    """As in `system=` of a result line."""

    @property
    def frame_model(self) -> tuple[FrontEnd, Gmm] | None:
        """The front end and UBM, if the features are frames such as `feats.scp` holds. Otherwise they are vectors."""
        return None

    def probe(self) -> Array | None:
        """For someone else's network: the unit embedding of a fixed sound, by which it is recognised."""
        return None

    def prepare(self) -> None:
        """Starts on whatever the first embedding would wait for."""

    def features(self, samples: Array) -> Array:
        """Rows that stand for the speech in `samples` (samples,); none if there is no speech."""
        raise NotImplementedError

    def vector(self, features: Array) -> Array:
        """Shaped (dimensions,)."""
        return unit_length(features.mean(axis=0))

    def vectors(self, tests: Sequence[Array]) -> Array:
        """Shaped (tests, dimensions)."""
        return np.stack([self.vector(features) for features in tests])

    def pooled_sums(self, copies: Sequence[Array]) -> Arrays:
        """From the features of each copy of the same speech. Those of different speech can be added."""
        rows = np.vstack(copies)
        return {"total": rows.sum(axis=0), "rows": np.array(len(rows), rows.dtype)}

    def from_sums(self, sums: Arrays) -> Array:
        """Shaped (1, dimensions)."""
        return self.vector((sums["total"] / sums["rows"])[None])[None]

    def from_statistics(self, counts: Array, centred: Array) -> Array:
        """With a `frame_model`: (copies, dimensions) from counts (copies, Gaussians) and their centred sums."""
        raise NotImplementedError

    def pieces(self, recordings: Sequence[Array]) -> list[Array]:
        """The recordings, cut to the length that is embedded at once."""
        raise NotImplementedError

    def embed_pieces(self, pieces: Sequence[Array]) -> Array:
        """One vector from what `pieces` gave, or from copies of that."""
        raise NotImplementedError

    def bank_vectors(self, takes: Takes, bank: Bank) -> Array:
        """Shaped (the bank's copies, dimensions)."""
        raise NotImplementedError


class PieceEmbedder(Embedder):
    """Embeds speech in pieces as long as those that it was trained on."""

    piece: ClassVar[int]
    shortest: ClassVar[int]
    """Both in samples."""

    def piece_features(self, pieces: Sequence[Array]) -> Array:
        """Rows whose mean is the vector of one or more pieces."""
        raise NotImplementedError

    def pieces(self, recordings: Sequence[Array]) -> list[Array]:
        return [piece for recording in recordings for piece in speech_pieces(recording, self.piece, self.shortest)]

    def features(self, samples: Array) -> Array:
        pieces = self.pieces([samples])
        return self.piece_features(pieces) if pieces else np.zeros((0, 0), np.float32)

    def embed_pieces(self, pieces: Sequence[Array]) -> Array:
        return self.vector(self.piece_features(pieces))

    def take_features(self, takes: Takes) -> Iterator[Arrays]:
        """`piece_features` of all the speech, in parts."""
        return each_take(takes, "pieces", self._piece_rows)

    def _piece_rows(self, recordings: Sequence[Array]) -> Arrays:
        pieces = self.pieces(recordings)
        return {"rows": self.piece_features(pieces)} if pieces else {}

    def bank_vectors(self, takes: Takes, bank: Bank) -> Array:
        def copies(recordings: Sequence[Array]) -> Arrays:
            return {"vectors": np.stack([*in_order(self.embed_pieces, _bank_copies(self.pieces(recordings), bank))])}

        dry = self.vector(np.vstack([own["rows"] for own in self.take_features(takes)]))[None]
        if bank.size == 1:
            return dry
        return np.vstack([dry, takes.opening(BANK_DRAWN_FROM_S).derived("bank", copies)["vectors"]])


def _bank_copies(pieces: Sequence[Array], bank: Bank) -> Iterator[Sequence[Array]]:
    """All but the first, which is the pieces themselves."""
    share = BANK_SECONDS * RATE // min(4, len(pieces))
    sample = np.concatenate([pieces[n][:share] for n in seeded("neural bank").permutation(len(pieces))[:4]])
    return ([copy] for copy in islice(bank_audio(sample, bank), 1, None))
