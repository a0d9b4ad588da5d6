"""Mixtures for the overlap detector, and its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.arrays import RATE, Array
from arasid.errors import require
from arasid.frontend.overlap import THRESHOLD_SECONDS, overlap_features, overlap_logit
from arasid.models.network import Network
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.noise import add_noise, excerpt

EXAMPLE_SECONDS = 3
BATCH = 64


@dataclass(frozen=True)
class OverlapSettings:
    num_examples: int = 16_000
    """At most; a small corpus gives two for each second of its speech."""
    num_epochs: int = 10
    false_rate: float = 0.01
    """The share of one person's windows that may be taken for overlap."""

    def __post_init__(self) -> None:
        require(self.num_examples >= BATCH and self.num_epochs >= 1, f"need {BATCH} examples and one epoch, or more")
        require(0 < self.false_rate < 1, "false-rate must lie between 0 and 1")


def mixture(
    voices: Sequence[Array], augmenter: Augmenter, rng: np.random.Generator, count: int, *, overlapped: bool
) -> Array:
    """One voice, two in turn (which is not overlap), or two at once."""
    far = rng.random() > 0.25
    pair = rng.choice(len(voices), 2, replace=False)
    heard = augmenter.through(excerpt(voices[pair[0]], rng, count), rng, far=far)
    if overlapped or rng.random() < 0.15:
        other = augmenter.through(excerpt(voices[pair[1]], rng, count), rng, far=far)
        turn = rng.integers(count)
        heard = add_noise(heard, other, rng.uniform(0, 4)) if overlapped else np.append(heard[:turn], other[turn:])
    return add_noise(heard, augmenter.noise(rng, count), rng.uniform(6, 35) if far else rng.uniform(12, 60))


def examples(voices: Sequence[Array], augmenter: Augmenter, rng: np.random.Generator, count: int) -> Array:
    """Features in which the odd rows are overlapped."""
    mixtures = (
        mixture(voices, augmenter, rng, EXAMPLE_SECONDS * RATE, overlapped=bool(n % 2)) for n in range(count // 2 * 2)
    )
    return np.stack([overlap_features(samples).astype(np.float16) for samples in mixtures])


def single_voice_logits(
    network: Network, voices: Sequence[Array], augmenter: Augmenter, rng: np.random.Generator, count: int
) -> Array:
    """Shaped (count, threshold lengths)."""
    mixtures = (
        mixture(voices, augmenter, rng, round(max(THRESHOLD_SECONDS) * RATE), overlapped=False) for _ in range(count)
    )
    return np.array(
        [[overlap_logit(network, overlap_features(x[: round(s * RATE)])) for s in THRESHOLD_SECONDS] for x in mixtures]
    )
