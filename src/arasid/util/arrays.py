"""Small array helpers that every layer uses."""

import zlib
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = np.ndarray
T = TypeVar("T")

RATE = 16_000
"""Samples a second at which audio travels through the package. A front end may resample for itself."""

TINY = 1e-20


def seeded(*keys: object) -> "np.random.Generator":
    """A generator that depends on its keys alone, so results do not depend on the order of the work."""
    return np.random.default_rng([zlib.crc32(str(key).encode()) for key in keys])


def pick(rng: "np.random.Generator", items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


def decibels(power: Array | float) -> Array:
    """Of any shape. Zero gives -200 dB."""
    return 10 * np.log10(np.maximum(power, TINY))


def sigmoid(log_odds: Array) -> Array:
    """Probabilities, of any shape."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def logit(probabilities: Array, least: float = 1e-3) -> Array:
    """Log-odds, of any shape. No probability counts as nearer to 0 or 1 than `least`."""
    held = np.clip(probabilities, least, 1 - least)
    return np.log(held / (1 - held))


def unit_length(vectors: Array) -> Array:
    """Along the last axis."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def moving_mean(values: Array, reach: int) -> Array:
    """The mean over `reach` rows each way, with the end rows repeated."""
    padded = values[np.clip(np.arange(-reach, len(values) + reach), 0, len(values) - 1)]
    total = padded[: len(values)].copy()
    for shift in range(1, 2 * reach + 1):
        total += padded[shift : shift + len(values)]
    return total / (2 * reach + 1)


def quantiles(values: Array, shares: float | Sequence[float]) -> Array:
    """`np.quantile` along the first axis, which on a few hundred values spends most of its time on its options."""
    ordered, places = np.sort(values, axis=0), np.multiply(shares, len(values) - 1)
    below = places.astype(int)
    lower, upper = ordered[below], ordered[np.minimum(below + 1, len(values) - 1)]
    return lower + ((places - below) * (upper - lower).T).T


def runs(mask: Array) -> list[tuple[int, int]]:
    """Start and end (exclusive) of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(int(start), int(end)) for start, end in edges.reshape(-1, 2)]


def chunks(items: Sequence[T], size: int, most: int = 10_000) -> list[Sequence[T]]:
    """Neighbouring items in even chunks of at most `size`, or in `most` larger ones."""
    count = min(most, -(-len(items) // size))
    return [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]


def pieces(values: Array, size: int) -> list[Array]:
    """Equal pieces of about `size` rows that keep every row."""
    return np.array_split(values, max(1, round(len(values) / size)))
