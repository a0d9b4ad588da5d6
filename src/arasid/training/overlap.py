"""Mixtures for the overlap detector, and its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.frontend.overlap import THRESHOLD_SECONDS, network_input, overlap_features, overlap_logit
from arasid.models.network import Network
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.noise import add_noise, excerpt
from arasid.util.arrays import RATE, Array

EXAMPLE_SECONDS = 3
BATCH = 64
LOUDER_BY_DB = 4  # at most, of one overlapping voice
MOST_SHIFT = 8  # filters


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
        if overlapped:
            heard = add_noise(heard, other, rng.uniform(0, LOUDER_BY_DB))
        else:
            heard = np.append(heard[:turn], other[turn:])
    return add_noise(heard, augmenter.noise(rng, count), rng.uniform(6, 35) if far else rng.uniform(12, 60))


def examples(voices: Sequence[Array], augmenter: Augmenter, rng: np.random.Generator, count: int) -> Array:
    """Features in which the odd rows are overlapped."""
    mixtures = (
        mixture(voices, augmenter, rng, EXAMPLE_SECONDS * RATE, overlapped=bool(n % 2)) for n in range(count // 2 * 2)
    )
    return np.stack([overlap_features(samples).astype(np.float16) for samples in mixtures])


def _shifted_clips(features: Array, rows: Array, length: int, rng: np.random.Generator) -> Array:
    """Shaped (rows, length, filters). Each is moved up or down the filters, which makes another voice of it."""
    _, frames, filters = features.shape
    times = rng.integers(frames - length, size=(len(rows), 1)) + np.arange(length)
    bands = rng.integers(-MOST_SHIFT, MOST_SHIFT + 1, size=(len(rows), 1, 1)) + np.arange(filters)
    return np.take_along_axis(features[rows[:, None], times], bands.clip(0, filters - 1), axis=2).astype(np.float32)


def _remixed_clips(features: Array, count: int, length: int, rng: np.random.Generator) -> Array:
    """Shaped (count, length, filters). Each adds the powers of two examples that are not overlapped."""
    rows = 2 * rng.integers(len(features) // 2, size=(2, count))
    powers = (np.exp(_shifted_clips(features, own, length, rng)) for own in rows)
    louder, softer = (own / own.mean(axis=(1, 2), keepdims=True) for own in powers)
    return np.log(louder + softer * 10 ** -rng.uniform(0, LOUDER_BY_DB / 10, (count, 1, 1)))


def training_batch(features: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The network's input (clips, time, filters) from what `examples` gives, and 1 for each overlapped clip.

    The network would learn a few examples by heart, so the fewer they are, the more of the overlap is mixed afresh.
    Adding powers leaves out the beats between two voices, so with many examples theirs is the better overlap.
    """
    rows, length = rng.integers(len(features), size=BATCH), int(rng.integers(50, 110))
    clips, overlapped = _shifted_clips(features, rows, length, rng), rows % 2
    afresh = np.flatnonzero(overlapped * (rng.random(BATCH) < min(0.5, BATCH / len(features))))
    clips[afresh] = _remixed_clips(features, len(afresh), length, rng)
    return network_input(clips), overlapped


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
