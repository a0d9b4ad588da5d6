"""Fits `MERGE_WEIGHTS` of conversation/grouping.py, on a set that background_talks.py has built.

A model is `builtin` or a network's file. Each condition is first left out in turn, and the share of its speech that
then goes to the wrong voice is printed for each model.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from arasid.conversation import grouping
from arasid.conversation.segmenter import RECORDED, Segmenter
from arasid.conversation.speech import SegmentationNetwork
from arasid.home.presets import choose
from benchmarks.common.conditions import load, subfolders
from benchmarks.common.frames import FRAME, FRAMES_A_SECOND, true_frames

EXCERPTS = (slice(None), slice(30), slice(30, 42), slice(42, 47), slice(20, 23))  # short recordings count too
PURE, FEWEST_SECONDS, RIDGE = 0.6, 0.15, 0.05


def labelled(folder, segments):
    """The segments without overlap, and each one's seconds of each talker."""
    truth, clean = np.stack(list(true_frames(folder).values())), [own for own in segments if not own.overlap]
    return clean, np.array(
        [truth[:, own.start // FRAME : own.end // FRAME].sum(axis=1) for own in clean]
    ) / FRAMES_A_SECOND + 1e-6


def heard(folder, model, network):
    segmenter = Segmenter(model, network, 1, RECORDED)
    steps = [*segmenter.push(load(folder / "talk.wav").astype(np.float32)[:, None]), *segmenter.close()]
    return labelled(folder, [segment for step in steps for segment in step])


def examples(segments, seconds):
    """Each pair of clusters on the way that the truth leads: its terms, whether it is one person, and its weight."""
    rows, found = grouping.Rows.of(segments), []

    def truth(clusters):
        spoken = np.eye(clusters.max() + 1)[clusters].T @ seconds
        shares, terms = spoken / spoken.sum(axis=1, keepdims=True), grouping.pair_terms(rows, clusters)
        pure, talker = (shares.max(axis=1) > PURE) & (spoken.sum(axis=1) > FEWEST_SECONDS), shares.argmax(axis=1)
        for one, other in zip(*np.nonzero(np.triu(np.outer(pure, pure), 1)), strict=True):
            weight = min(np.exp(terms[one, other, -1]), 10) ** 0.5 / len(pure)
            found.append([*terms[one, other], talker[one] == talker[other], weight])
        return shares @ shares.T - 0.6 + 0.1 * terms[..., 2] - terms @ grouping.MERGE_WEIGHTS

    with patch.multiple(grouping, SURE_ODDS=np.inf, LEAST_MERGE_ODDS=0):
        grouping.group(segments, prior=truth)
    return found


def pairs(models):
    """`examples` as one array, from a list of conversations for each model."""
    parts = [(own[part], seconds[part]) for each in models for own, seconds in each for part in EXCERPTS]
    return np.array([row for part in parts if len(part[0]) > 2 for row in examples(*part)])


def regression(rows):
    line = LogisticRegression(C=1 / RIDGE, fit_intercept=False, solver="newton-cholesky")
    return line.fit(rows[:, :-2], rows[:, -2], rows[:, -1]).coef_[0]


def confusion(segments, seconds):
    clusters = grouping.group(segments)
    table = np.eye(clusters.max() + 1)[clusters].T @ seconds
    return 100 * (1 - table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def fit(conditions):
    """`conditions` has, by name, a list of conversations for each model."""
    rows = {name: pairs(models) for name, models in conditions.items()}
    for name, models in conditions.items():
        grouping.MERGE_WEIGHTS = regression(np.vstack([own for other, own in rows.items() if other != name]))
        print(f"{name} left out:", *(f"{np.mean([confusion(*own) for own in each]):.1f}%" for each in models))
    print("MERGE_WEIGHTS =", regression(np.vstack(list(rows.values()))).round(2).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    arguments = parser.parse_args()
    choices = [choose("builtin", None) if name == "builtin" else choose(None, name) for name in arguments.models]
    ears = [(own.model(), own.segmentation and SegmentationNetwork(own.segmentation)) for own in choices]
    conditions = subfolders(arguments.set)
    fit({own.name: [[heard(talk, *ear) for talk in subfolders(own)] for ear in ears] for own in conditions})


if __name__ == "__main__":
    main()
