"""The back end in model folders that 0.1.0's `egs/builtin` exported."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arasid.scoring.backends import Backend
from arasid.storage.names import stored
from arasid.util.arrays import Array


@stored("fused", "parts")
@dataclass(frozen=True)
class Fused(Backend):
    """A back end for each part of a concatenated vector. Where one score is wanted, it is their mean."""

    parts: dict[str, Backend]
    """By name, in the vector's order. Each must know its `input_size`."""

    @property
    def part_names(self) -> tuple[str, ...]:
        return tuple(self.parts)

    @property
    def input_size(self) -> int:
        return sum(backend.input_size or 0 for backend in self.parts.values())

    def _split(self, vectors: Array) -> list[tuple[Backend, Array]]:
        ends = np.cumsum([backend.input_size or 0 for backend in self.parts.values()])
        return list(zip(self.parts.values(), np.split(vectors, ends[:-1], axis=1), strict=True))

    def project(self, vectors: Array) -> Array:
        return vectors  # each part projects its own dimensions, to a size of its own

    def _test_sides(self, vectors: Array) -> list[Array]:
        return [backend.test_side(backend.project(own)) for backend, own in self._split(vectors)]

    def enrolled_side(self, projected: Array) -> Array:
        return np.hstack([backend.enrolled_side(backend.project(own)) for backend, own in self._split(projected)])

    def test_side(self, projected: Array) -> Array:
        return np.hstack(self._test_sides(projected)) / len(self.parts)

    def scorer(self, enrolled: Array) -> Callable[[Array], Array]:
        def score(tests: Array) -> Array:
            sides = self._test_sides(tests)
            own = np.split(enrolled, np.cumsum([side.shape[1] for side in sides[:-1]]), axis=1)
            return np.stack([left @ right.T for left, right in zip(own, sides, strict=True)])

        return score

    def voiceprints(self, vectors: Array) -> Array:
        backend, own = min(self._split(vectors), key=lambda pair: pair[1].shape[1])
        return backend.voiceprints(own)
