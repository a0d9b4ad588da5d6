"""Takes as short phrases with a voiceprint each, and how alike the voices in two sets of phrases are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from arasid.frontend.quality import DETECTION, measure_quality
from arasid.systems.base import Embedding
from arasid.systems.model import Model
from arasid.util.arrays import RATE, Array, pieces, runs
from arasid.util.threads import in_order

PAUSE, SHORTEST, USUAL, MARGIN = RATE // 4, RATE // 4, 2 * RATE, RATE // 10
LEAST_AGREEMENT = 0.1


@dataclass(frozen=True)
class Phrase:
    """`start` and `end` count samples in recording number `take`."""

    take: int
    start: int
    end: int
    loudness: float
    """Its level over that of its take's usual phrase."""
    embedding: Embedding
    voiceprint: Array

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / RATE


def _places(samples: Array) -> list[tuple[int, int]]:
    """The speech between pauses; what is long comes in parts of about 2 s."""
    utterances: list[tuple[int, int]] = []
    offset = 0
    for minute in pieces(samples, 60 * RATE):
        for start, end in offset + np.array(runs(measure_quality(minute).voiced), int) * DETECTION.hop_samples:
            joins = utterances and start - utterances[-1][1] < PAUSE
            utterances.append((utterances.pop()[0] if joins else int(start), int(end)))
        offset += len(minute)
    return [
        place
        for start, end in utterances
        if end - start >= SHORTEST
        for place in pairwise(np.linspace(start, end, max(1, round((end - start) / USUAL)) + 1, dtype=int).tolist())
    ]


def phrases_of(model: Model, takes: Sequence[Array], most: int | None = None) -> list[Phrase]:
    """All of them, or `most` that are spread over the takes. The model must have voiceprints."""
    system, found = model.system.vectors, []
    assert system
    for take, samples in enumerate(takes):
        levels = {(start, end): float(samples[start:end].std()) for start, end in _places(samples)}
        usual = max(float(np.median([*levels.values()] or 0)), 1e-9)
        found += [(take, start, end, level / usual) for (start, end), level in levels.items()]
    if most and len(found) > most:
        found = [found[row] for row in np.linspace(0, len(found) - 1, most, dtype=int)]
    speech = ([takes[take][max(start - MARGIN, 0) : end + MARGIN]] for take, start, end, _ in found)
    embeddings = map(Embedding, in_order(system.embedder.embed_pieces, speech))
    return [Phrase(*place, own, system.voiceprint(own)) for place, own in zip(found, embeddings, strict=True)]


def seconds_of(phrases: Sequence[Phrase]) -> float:
    return sum(phrase.seconds for phrase in phrases)


def _weighted(phrases: Sequence[Phrase]) -> tuple[Array, Array]:
    """Weights (phrases,), which grow less than the length does, and voiceprints (phrases, dimensions)."""
    seconds = np.array([phrase.seconds for phrase in phrases])
    return seconds / (seconds + 1), np.array([phrase.voiceprint for phrase in phrases], float)


def _centre(phrases: Sequence[Phrase]) -> tuple[Array, float]:
    """The mean voiceprint, and the mean cosine of two different phrases; 1 if there is just one."""
    weights, voiceprints = _weighted(phrases)
    total, own = weights @ voiceprints, weights @ weights
    agreement = (total @ total - own) / (weights.sum() ** 2 - own) if len(phrases) > 1 else 1.0
    return total / weights.sum(), max(float(agreement), LEAST_AGREEMENT)


def similarity(one: Sequence[Phrase], other: Sequence[Phrase]) -> float:
    """The mean cosine between the sets, over that within them: Spearman's correction for attenuation.

    It is near 1 for one voice in one setting and near 0 for strangers, however short or noisy the phrases are.
    """
    (first, within_first), (second, within_second) = _centre(one), _centre(other)
    return float(first @ second / np.sqrt(within_first * within_second))


def belonging(phrases: Sequence[Phrase]) -> Array:
    """Each phrase's mean cosine with the rest, over that among them all. Shaped (phrases,), for two or more."""
    weights, voiceprints = _weighted(phrases)
    return (voiceprints @ (weights @ voiceprints) - weights) / (weights.sum() - weights) / _centre(phrases)[1]


def grouped(phrases: Sequence[Phrase], least_similarity: float, least_seconds: float) -> list[list[Phrase]]:
    """Average linkage, which joins all but unlike groups of `least_seconds` each. The longest comes first."""
    if not phrases:
        return []
    groups = [[phrase] for phrase in phrases]
    weights, means = _weighted(phrases)
    cosines = means @ means.T
    np.fill_diagonal(cosines, -np.inf)
    while cosines.max() > -np.inf:
        kept, gone = divmod(int(cosines.argmax()), len(groups))
        pair = groups[kept], groups[gone]
        telling = all(len(group) > 1 and seconds_of(group) >= least_seconds for group in pair)
        if telling and similarity(*pair) < least_similarity:
            cosines[kept, gone] = cosines[gone, kept] = -np.inf
            continue
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=weights[[kept, gone]])
        weights[kept] += weights[gone]
        groups[kept], groups[gone] = pair[0] + pair[1], []
        cosines[gone] = cosines[:, gone] = -np.inf
        cosines[kept] = cosines[:, kept] = np.where([bool(group) for group in groups], means @ means[kept], -np.inf)
        cosines[kept, kept] = -np.inf
    return sorted(filter(None, groups), key=seconds_of, reverse=True)
