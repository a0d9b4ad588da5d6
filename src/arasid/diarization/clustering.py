"""How many people there are: too many clusters at first, then merges for as long as they are likely."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from arasid.diarization.hmm import Observations
from arasid.util.arrays import Array, unit_length

MOST_FIRST_CLUSTERS, SEGMENTS_A_CLUSTER = 20, 4
FIRST_PASSES, MERGES_A_PASS = 4, 3
MISFITS = 3
DRIFT = 0.1
"""Of one person's variance in a second, this much does not average out: over minutes people turn, tire and warm up."""

MergeOdds: TypeAlias = Callable[[Observations, Array], Array]
"""From posteriors (rows, clusters), the log-odds (clusters, clusters) that two are one person."""


def one_hot(labels: Array) -> Array:
    """Shaped (rows, the labels that are used)."""
    return (labels[:, None] == np.unique(labels)).astype(float)


def ward(points: Array, count: int) -> Array:
    """Each row's cluster, of at most `count`, by Ward's method. scipy has it, but is not a core dependency."""
    products, sizes, clusters = points @ points.T, np.ones(len(points)), np.arange(len(points))
    costs = np.add.outer(np.diag(products), np.diag(products)) - 2 * products
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(points) - count):
        kept, gone = divmod(int(costs.argmin()), len(points))
        union = (sizes[kept] + sizes) * costs[kept] + (sizes[gone] + sizes) * costs[gone] - sizes * costs[kept, gone]
        sizes[kept] += sizes[gone]
        costs[kept] = costs[:, kept] = union / (sizes[kept] + sizes)
        costs[gone] = costs[:, gone] = np.inf
        clusters[clusters == gone] = kept
    return clusters


def first_clusters(seen: Observations, earlier: Array, fewest: int = 1) -> Array:
    """Posteriors in which the first rows have the `earlier` labels, and the rest have many small clusters."""
    first = len(earlier)
    points, stays = (unit_length(seen.points) * seen.weights[:, None])[first:], 1 - seen.changes[first + 1 :, None]
    smooth = points.copy()
    smooth[1:] += stays * points[:-1] / 2
    smooth[:-1] += stays * points[1:] / 2
    count = max(fewest, min(MOST_FIRST_CLUSTERS, len(points) // SEGMENTS_A_CLUSTER + 2))
    return one_hot(np.append(earlier, ward(unit_length(smooth), count) + earlier.max(initial=-1) + 1))


def similarities(voiceprints: Array, shares: Array) -> tuple[Array, Array]:
    """The cosines (clusters, clusters) of the clusters' means: as they are, and as they would be without noise.

    `shares` (rows, clusters) are weights. The second is Spearman's correction for attenuation, so one person's two
    clusters come near 1 however short or noisy their segments are. A cluster of one row shows no noise.
    """
    parts = shares / shares.sum(axis=0)
    means, own = parts.T @ voiceprints, np.square(parts).sum(axis=0)
    products = means @ means.T
    squares = np.diag(products)
    agreements = np.maximum((squares - own + 0.02) / (1.05 - own), 0.05)
    plain, true = (products / np.sqrt(np.outer(each, each) + 1e-12) for each in (squares, agreements))
    return plain, np.clip(true, 0, 1.3)


def pair_terms(seen: Observations, posteriors: Array) -> Array:
    """(6): what tells whether two clusters are one person, shaped (clusters, clusters, terms)."""
    shares = posteriors * seen.weights[:, None]
    totals, counts = shares.sum(axis=0), posteriors.sum(axis=0)
    plain, true = similarities(seen.voiceprints, shares)
    pairs, noise = np.outer(totals, totals) * (1 - np.eye(len(totals))), (shares * posteriors).sum(axis=0) / totals**2
    noise += DRIFT
    terms = [plain, true, np.full(true.shape, np.average(true, weights=pairs))]  # the last is high for a lone talker
    for values in seen.streams:
        means = shares.T @ values / totals[:, None]
        products = means @ means.T
        squares = np.diag(products)
        distances = np.maximum(np.add.outer(squares, squares) - 2 * products, 0)
        terms += [np.log(distances / np.add.outer(noise, noise) + 0.1), unit_length(means) @ unit_length(means).T]
    fewer = np.minimum.outer(counts, counts)
    for likely in (seen.changes, 1 - seen.changes):  # people take turns at pauses, and one person's clusters anywhere
        handovers = (posteriors[:-1] * likely[1:, None]).T @ posteriors[1:]
        terms.append((handovers + handovers.T) / (fewer + 4))
    return np.stack([*terms, np.log(np.minimum.outer(noise, noise)), np.log(np.maximum.outer(noise, noise))], -1)


def merged(
    seen: Observations, posteriors: Array, odds_of: MergeOdds, least_odds: float = 0, fewest: int = 1, most: int = 0
) -> Array:
    """Posteriors for at least `fewest` clusters and, unless it is 0, for `most` at most."""
    posteriors, merges = seen.refined(posteriors, FIRST_PASSES, fewest), 0
    while (count := posteriors.shape[1]) > fewest:
        odds = np.where(np.tri(count), -np.inf, odds_of(seen, posteriors))
        if odds.max() < least_odds and not 0 < most < count:
            break
        kept, gone = divmod(int(odds.argmax()), count)
        posteriors[:, kept] += posteriors[:, gone]
        posteriors, merges = np.delete(posteriors, gone, axis=1), merges + 1
        if merges % MERGES_A_PASS == 0:
            posteriors = seen.refined(posteriors, 1, fewest)
    return seen.refined(posteriors, 2, fewest) if merges else posteriors


def with_misfits_apart(seen: Observations, posteriors: Array, odds_of: MergeOdds) -> Array:
    """Someone who speaks once wins no cluster at first, so the rows that fit their own worst must earn them."""
    labels, first = posteriors.argmax(axis=1), len(seen.known)
    fits = seen.likeness(labels)[np.arange(len(labels)), labels] / np.sqrt(seen.weights)
    fits[(np.bincount(labels)[labels] <= MISFITS) | seen.table.overlapped] = np.inf
    for row in (own for own in first + np.argsort(fits[first:])[:MISFITS] if fits[own] < np.inf):
        apart = np.pad(posteriors, ((0, 0), (0, 1)))
        apart[row] = np.eye(apart.shape[1])[-1]
        if odds_of(seen, apart)[:-1, -1].max() < 0:
            posteriors = apart
    return posteriors
