"""Groups stretches into voices, however many: too many groups at first, then merges for as long as they are likely."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, TypeAlias

import numpy as np

from arasid.util.arrays import Array, quantiles, runs, unit_length

FIRST_GROUPS = 24
COLOUR_WEIGHT, NEIGHBOUR_WEIGHT = 0.5, 0.5
# The Viterbi pass: evidence for each unit of cosine, and what a change of talker costs.
SHARPNESS, CHANGE_COST, CHANGE_COST_AT_PAUSE = 20.0, 3.0, 1.2
MERGES_BETWEEN_PASSES, DOUBTED_TURNS = 3, 4
USUAL_SCATTER, USUAL_MARGIN_DEVIATION = 0.5, 0.06
"""What is assumed until a recording shows its own."""
MOST_EFFORT_DB = 15
MERGE_WEIGHTS = np.array([-3.95, 8.19, 1.0, 4.0, -0.36, -1.28, -0.83, 0.8, 1.55, 1.16, 1.82, -0.69, -0.51])
"""A logistic regression on `pair_terms`, from `benchmarks/accuracy/grouping.py`."""
LEAST_MERGE_ODDS, IMBALANCE_WEIGHT = 0.4, 0.6
"""Log-odds for groups of one size. Two people in one voice can give a guest a member's name, while the halves of one
member are joined again by theirs. A small group beside a large one needs less, since it is seldom a person."""
STRAY_WEIGHTS, MOST_FAINTNESS_DB = np.array([1.5, -4.3, -2.5, 0.21]), 20
"""Rounded from a logistic regression on the same conversations. A quiet talker must not be lost for that alone."""
SURE_ODDS = 3.5  # above which the prior is not worth its time

Prior: TypeAlias = Callable[[Array], Array]
"""From each row's group (rows,), what to add to the log-odds (groups, groups) that two groups are one person."""


class Placed(Protocol):
    """What grouping needs of a stretch."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def voiceprint(self) -> Array: ...
    @property
    def colour(self) -> Array: ...
    @property
    def level_db(self) -> float: ...


@dataclass(frozen=True)
class Rows:
    """Stretches as arrays, a row for each."""

    voiceprints: Array
    colours: Array
    levels_db: Array
    weights: Array
    """1 for a second of speech. Longer stretches are surer, but not in proportion."""
    joined: Array
    """True where no pause parts a row from the one before."""

    @staticmethod
    def of(stretches: Sequence[Placed]) -> "Rows":
        seconds, starts, ends, levels = np.transpose([(s.seconds, s.start, s.end, s.level_db) for s in stretches])
        weights, colours = 3 * seconds / (seconds + 2), np.array([own.colour for own in stretches], float)
        voiceprints, joined = np.array([own.voiceprint for own in stretches], float), starts[1:] == ends[:-1]
        return Rows(voiceprints, colours - weights @ colours / weights.sum(), levels, weights, np.append(False, joined))

    def points(self, *, centred: bool) -> Array:
        """Centring takes out what the room does to everyone, and so leaves nothing of someone who talks alone."""
        common = self.weights @ self.voiceprints / self.weights.sum() if centred else 0
        return np.hstack([self.voiceprints - common, COLOUR_WEIGHT * self.colours])


def viterbi(evidence: Array, change_costs: Array) -> Array:
    """The best path through (rows, states), where entering row n in a new state costs `change_costs[n]`."""
    totals = evidence.astype(float)
    for row in range(1, len(totals)):
        totals[row] += np.maximum(totals[row - 1], totals[row - 1].max() - change_costs[row])
    table, best = totals.tolist(), totals.argmax(axis=1).tolist()
    path = best[-1:]
    for row in range(len(table) - 2, -1, -1):
        stays = table[row][path[-1]] >= table[row][best[row]] - change_costs[row + 1]
        path.append(path[-1] if stays else best[row])
    return np.array(path[::-1])


def _renumbered(groups: Array) -> Array:
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def _shares(rows: Rows, groups: Array) -> Array:
    """Each row's weight in each group, shaped (rows, groups)."""
    return np.eye(groups.max() + 1)[groups] * rows.weights[:, None]


def similarities(points: Array, shares: Array) -> Array:
    """Each row's projection (rows, groups) on each group's mean. A row is left out of its own, which it would pull."""
    sums = shares.T @ points
    products, own = points @ sums.T, shares * np.square(points).sum(axis=1, keepdims=True)
    squares = np.square(sums).sum(axis=1) - 2 * shares * products + shares * own
    return (products - own) / np.sqrt(np.maximum(squares, 1e-9))


def _scatter(rows: Rows, values: Array, usual: float) -> float:
    """One person's variance, from neighbours in mid-speech. Groups would understate it, or if mixed overstate it."""
    after = np.flatnonzero(rows.joined)
    steps = np.square(values[after] - values[after - 1]).sum(axis=1)
    return (
        float(quantiles(np.append(steps / (1 / rows.weights[after] + 1 / rows.weights[after - 1]), usual), 0.4)) + 1e-6
    )


def _cosines(rows: Rows, shares: Array) -> tuple[Array, Array]:
    """Of the groups' means: as they are, and less the shrinkage from noise, which puts one person's near 1."""
    totals = shares.sum(axis=0)
    means = shares.T @ rows.voiceprints / totals[:, None]
    products, noise = means @ means.T, _scatter(rows, rows.voiceprints, USUAL_SCATTER) / totals
    squares = np.diag(products) + 1e-12
    plain, true = (np.sqrt(own) for own in (squares, np.maximum(squares - noise, 0.2 * squares)))
    return products / np.outer(plain, plain), np.clip(products / np.outer(true, true), -1, 1.2)


def _separations(rows: Rows, groups: Array, shares: Array, sizes: Array) -> Array:
    """The gap between two groups along the line that joins them, in deviations. Halves of one cloud have little."""
    near = similarities(rows.points(centred=False), shares)
    margins = near[np.arange(len(groups)), groups][:, None] - near
    means = shares.T @ margins / shares.sum(axis=0)[:, None]
    squares = shares.T @ np.square(margins - means[groups])
    variances = (squares + squares.T + 4 * USUAL_MARGIN_DEVIATION**2) / (sizes[:, None] + sizes + 2)
    return np.arcsinh((means + means.T) / np.sqrt(variances) / 2)


def pair_terms(rows: Rows, groups: Array) -> Array:
    """What tells whether two groups are one person, shaped (groups, groups, terms). Their log weights come last."""
    shares, sizes = _shares(rows, groups), np.bincount(groups)
    totals, fewest = shares.sum(axis=0), np.minimum.outer(sizes, sizes)
    trust, colours = (fewest - 1) / (fewest + 3), shares.T @ rows.colours / totals[:, None]
    handovers, levels = np.zeros(trust.shape), shares.T @ rows.levels_db / totals
    np.add.at(handovers, (groups[:-1], groups[1:]), 1)
    distances, noise = np.square(colours[:, None] - colours).sum(axis=2), np.add.outer(1 / totals, 1 / totals)
    (plain, true), pairs = _cosines(rows, shares), np.outer(totals, totals) * (1 - np.eye(len(totals))) + 1e-9
    separations, least = trust * _separations(rows, groups, shares, sizes), np.log(np.minimum.outer(totals, totals))
    terms = [
        np.ones(trust.shape),
        plain,
        true,
        np.full(trust.shape, np.average(true, weights=pairs)),  # high where one person talks alone
        separations,
        separations * least,
        np.log(distances + 0.02),
        trust * np.arcsinh(5 * (distances / _scatter(rows, rows.colours, 1.0) - noise)),
        unit_length(colours) @ unit_length(colours).T * (len(totals) > 2),
        np.minimum(np.abs(levels[:, None] - levels), MOST_EFFORT_DB) / 10,  # effort makes one person sound like two
        (handovers + handovers.T) / (fewest + 1),  # one person's two groups take turns in mid-breath
        np.log(np.maximum.outer(totals, totals)),
        least,
    ]
    return np.stack(terms, axis=-1)


def ward(points: Array, count: int) -> Array:
    """Each row's cluster, of at most `count`, by Ward's method."""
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
    return _renumbered(clusters)


def first_groups(rows: Rows, known: Array) -> Array:
    """Ward's clusters of the rows after those whose groups are `known`."""
    points, joined = (rows.points(centred=True) * rows.weights[:, None])[len(known) :], rows.joined[len(known) :, None]
    smooth, count = points.copy(), len(points)
    smooth[1:] += NEIGHBOUR_WEIGHT * joined[1:] * points[:-1]
    smooth[:-1] += NEIGHBOUR_WEIGHT * joined[1:] * points[1:]
    own = ward(unit_length(smooth), min(max(count // 2, 4), FIRST_GROUPS))
    return reassigned(rows, np.append(known, own + known.max(initial=-1) + 1), len(known))


def reassigned(rows: Rows, groups: Array, fixed: int) -> Array:
    """Moves rows, but for the first `fixed`, to the groups that fit them and their neighbours."""
    points, costs = rows.points(centred=True), np.where(rows.joined, CHANGE_COST, CHANGE_COST_AT_PAUSE)
    for _ in range(2):
        groups = _renumbered(groups)
        shares = _shares(rows, groups)
        evidence = SHARPNESS * np.sqrt(rows.weights)[:, None] * similarities(points, shares)
        evidence[(shares > 0) & (np.bincount(groups) == 1)] = 100  # only a merge can tell that a lone row is no voice
        groups[fixed:] = viterbi(evidence[fixed:], costs[fixed:])
    return _renumbered(groups)


def _merged(rows: Rows, groups: Array, fixed: int, prior: Prior | None) -> Array:
    merges = 0
    while groups.max() > 0:
        terms = pair_terms(rows, groups)
        odds = terms @ MERGE_WEIGHTS + IMBALANCE_WEIGHT * (terms[..., -2] - terms[..., -1])
        odds[np.tril_indices(len(odds))] = -np.inf
        if prior and odds.max() < SURE_ODDS:
            odds += prior(groups)
        if odds.max() < LEAST_MERGE_ODDS:
            break
        kept, gone = np.unravel_index(odds.argmax(), odds.shape)
        groups, merges = _renumbered(np.where(groups == gone, kept, groups)), merges + 1
        if merges % MERGES_BETWEEN_PASSES == 0:
            groups = reassigned(rows, groups, fixed)
    return groups


def _with_odd_turns_apart(rows: Rows, groups: Array, fixed: int) -> Array:
    """Someone who speaks once has no cluster at first, so the turns that fit their voices worst must earn them."""
    misfits = []
    for number in range(groups.max() + 1):
        own = groups == number
        weighted = rows.voiceprints * (rows.weights * own)[:, None]
        total = weighted.sum(axis=0)
        for first, last in runs(own & (np.arange(len(own)) >= fixed)):
            cuts = [first, *(row for row in range(first + 1, last) if not rows.joined[row]), last]
            for start, end in pairwise(cuts):
                part, weight = weighted[start:end].sum(axis=0), rows.weights[start:end].sum()
                if 2 * (end - start) < own.sum():
                    cosine = unit_length(part) @ unit_length(total - part)
                    misfits.append((cosine * np.sqrt(1 + 1 / weight), start, end))
    groups = groups.copy()
    for _, start, end in sorted(misfits)[:DOUBTED_TURNS]:
        groups[start:end] = groups.max() + 1
    return _renumbered(groups)


def strays(stretches: Sequence[Placed], beliefs: Sequence[float], groups: Array) -> Array:
    """True for a stretch that is doubted as speech, faint, and unlike the rest of its group: a breath or a rustle."""
    rows = Rows.of(stretches)
    likeness = similarities(rows.voiceprints, _shares(rows, groups))[np.arange(len(groups)), groups]
    faintness = np.clip(quantiles(rows.levels_db, 0.7) - rows.levels_db, 0, MOST_FAINTNESS_DB)
    terms = [np.ones(len(groups)), beliefs, likeness / max(quantiles(likeness, 0.5), 0.3), faintness]
    return STRAY_WEIGHTS @ np.array(terms) > 0


def group(stretches: Sequence[Placed], known: Sequence[int] = (), prior: Prior | None = None) -> Array:
    """Each stretch's group, from 0. The first stretches' groups may be `known`: those can merge, but never part."""
    rows, fixed = Rows.of(stretches), len(known)
    groups = reassigned(rows, _merged(rows, first_groups(rows, np.array(known, int)), fixed, prior), fixed)
    return _merged(rows, _with_odd_turns_apart(rows, groups, fixed), fixed, prior)
