"""A Bayesian hidden Markov model whose states are people, after VBx (Landini et al., 2022).

The equations are numbered as in docs/diarization.md.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arasid.diarization.segments import SegmentTable
from arasid.scoring.conversation import SpeakerHmm, log_odds
from arasid.util.arrays import Array, sigmoid

DAMPING = 0.25  # all rows move at once, so two could otherwise change places for ever


def precision_terms(table: SegmentTable) -> Array:
    """Shaped (rows, terms), and all 0 for a second of one person's speech at the usual level."""
    return np.column_stack([np.log(table.seconds), table.overlap, table.faintness])


def precisions(table: SegmentTable, slopes: Array) -> Array:
    """(1), shaped (rows,)."""
    return np.exp(precision_terms(table) @ slopes)


def transition_terms(table: SegmentTable) -> Array:
    """The evidence (rows, terms) that a row's talker is not that of the row before."""
    paused = table.pause_before > 0
    return np.column_stack([paused, np.log1p(np.minimum(table.pause_before, 2)), table.change * ~paused])


def neighbour_scatters(table: SegmentTable, values: Array, weights: Array) -> Array:
    """Estimates of one person's variance, each from two rows that no pause parts."""
    after = np.flatnonzero(table.pause_before == 0)
    return np.square(values[after] - values[after - 1]).sum(axis=1) / (1 / weights[after] + 1 / weights[after - 1])


def forward_backward(log_likelihoods: Array, changes: Array, priors: Array) -> Array:
    """Posteriors (rows, states). Row n draws its state afresh from `priors` with the probability `changes[n]`."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)) + 1e-30
    kept, drawn = likelihoods * (1 - changes[:, None]), likelihoods * changes[:, None] * priors
    posteriors, forward, backward = np.empty_like(likelihoods), priors, np.ones(len(priors))
    for row in range(len(posteriors)):
        forward = kept[row] * forward + drawn[row]
        posteriors[row] = forward = forward / forward.sum()
    for row in range(len(posteriors) - 1, 0, -1):
        backward = kept[row] * backward + drawn[row] @ backward
        backward /= backward.sum()
        posteriors[row - 1] *= backward
    return posteriors / posteriors.sum(axis=1, keepdims=True)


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


@dataclass(frozen=True)
class Observations:
    """Segments as the model sees them. The first `len(known)` rows have those states, and keep them."""

    table: SegmentTable
    voiceprints: Array
    """Unit rows."""
    hmm: SpeakerHmm
    known: Array

    @cached_property
    def weights(self) -> Array:
        return precisions(self.table, self.hmm.precision)

    @cached_property
    def streams(self) -> list[Array]:
        """(2): centred, which takes out what the room does to everyone, and scaled to one person's variance here."""
        found, weights = [], self.weights
        raw = self.voiceprints, self.table.spectrum @ self.hmm.whitening
        for values, usual in zip(raw, self.hmm.scatters, strict=True):
            scatter = np.median(np.append(neighbour_scatters(self.table, values, weights), [usual, usual]))
            found.append((values - weights @ values / weights.sum()) / np.sqrt(max(scatter, usual / 100)))
        return found

    @cached_property
    def points(self) -> Array:
        """Both streams side by side, each as long as it is telling."""
        return np.hstack([own * np.sqrt(s) for own, s in zip(self.streams, self.hmm.sharpnesses, strict=True)])

    @cached_property
    def changes(self) -> Array:
        """(5): for each row, the probability that its talker is drawn afresh."""
        return sigmoid(log_odds(transition_terms(self.table), self.hmm.transition))

    def likeness(self, labels: Array) -> Array:
        """Each row's cosine (rows, clusters) with the rest of each cluster."""
        shares = np.eye(labels.max() + 1)[labels] * self.weights[:, None]
        sums = shares.T @ self.voiceprints
        products = self.voiceprints @ sums.T
        lengths = np.square(sums).sum(axis=1) - 2 * shares * products + shares**2
        return (products - shares) / np.sqrt(np.maximum(lengths, 1e-6))

    def stream_likelihoods(self, posteriors: Array) -> Array:
        """(3) and (4), shaped (streams, rows, states). A row is left out of each state, which it would pull."""
        shares, found = posteriors * self.weights[:, None], []
        for values, spread in zip(self.streams, self.hmm.spreads, strict=True):
            sums, squares = shares.T @ values, np.square(values).sum(axis=1, keepdims=True)
            products = values @ sums.T
            variances = 1 / (1 / spread + shares.sum(axis=0) - shares)
            lengths = np.square(sums).sum(axis=1) - 2 * shares * products + shares**2 * squares
            found.append(variances * (products - shares * squares - variances * lengths / 2 - 0.5))
        return np.array(found) * self.weights[:, None]

    def log_likelihoods(self, posteriors: Array) -> Array:
        """Shaped (rows, states), against a person at the recording's centre."""
        return np.tensordot(self.hmm.sharpnesses, self.stream_likelihoods(posteriors), 1)

    def refined(self, posteriors: Array, passes: int, fewest: int = 1) -> Array:
        """Variational updates of `posteriors` (rows, states). States that win no row go, if `fewest` remain."""
        posteriors, first = posteriors.copy(), len(self.known)
        for _ in range(passes):
            counts = posteriors.sum(axis=0) + 2
            fresh = forward_backward(
                self.log_likelihoods(posteriors)[first:], self.changes[first:], counts / sum(counts)
            )
            fresh = DAMPING * posteriors[first:] + (1 - DAMPING) * fresh
            states = np.append(posteriors[:first].argmax(axis=1), fresh.argmax(axis=1))
            if len(used := np.unique(states)) < min(fewest, posteriors.shape[1]):
                break
            posteriors[first:] = fresh
            posteriors = posteriors[:, used] / posteriors[:, used].sum(axis=1, keepdims=True)
        return posteriors
