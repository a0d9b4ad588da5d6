"""ARASID 3.7: one score for a person from the scores of that person's models."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from arasid.errors import require
from arasid.storage.names import stored
from arasid.util.arrays import Array


@stored("fusion", "method count threshold")
@dataclass(frozen=True)
class Fusion:
    method: Literal["top", "top-above", "vote"] = "top"
    count: int = 1
    threshold: float = 0.0

    def __post_init__(self) -> None:
        require(self.count >= 1, "top-n must be 1 or more")

    @property
    def name(self) -> str:
        return {"top": f"top{self.count}", "top-above": f"top{self.count}-above", "vote": "vote"}[self.method]

    def __call__(self, scores: Array) -> Array:
        """Fuses over the last axis."""
        if self.method == "vote":
            return (scores > self.threshold).sum(axis=-1).astype(np.float64)
        best = np.sort(scores, axis=-1)[..., -self.count :]
        return (best if self.method == "top" else np.where(best > self.threshold, best, 0)).sum(axis=-1)


TABLE_4 = (
    *(Fusion("top", count) for count in (1, 3, 5, 10, 15)),
    *(Fusion("top-above", count) for count in (1, 3, 5, 10)),
    Fusion("vote"),
)
