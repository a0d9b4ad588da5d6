"""Scores for simulated speakers, and the results that the recipe gives for them."""

import numpy as np

from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.populations import Population
from arasid.recipe.report.identification import Identification
from arasid.recipe.report.verification import Trials, verification_results


def names(count, prefix="s"):
    return [f"{prefix}{number:03d}" for number in range(count)]


def crowd(rng, people, each=12):
    """Scores (windows, people) and talkers. Some people are hard to know, and some pairs sound alike."""
    truth, alike = np.repeat(np.arange(people), each), rng.normal(0, 0.5, (people, people))
    means = alike + alike.T + rng.normal(0, 0.4, people)
    np.fill_diagonal(means, rng.normal(2.2, 0.7, people))
    return means[truth] + rng.normal(0, 0.7, (len(truth), people)), truth


def identification(scores, truth, size=4, conditions=("clean",)):
    people = names(scores.shape[1])
    windows = [
        Utterance(str(row), people[talker], "", condition=conditions[row % len(conditions)])
        for row, talker in enumerate(truth)
    ]
    return Identification(windows, [(Population(people, list(range(len(truth)))), scores)], size, "system=x", "")


def verification(scores, truth, conditions=("clean",), prefix="s", intervals=False):
    rows, enrolled = np.indices(scores.shape).reshape(2, -1)
    people, own = np.array(names(scores.shape[1], prefix)), np.array(conditions)[rows % len(conditions)]
    trials = Trials(truth[rows] == enrolled, people[enrolled], people[truth[rows]], own)
    return list(verification_results(trials, scores.ravel(), "system=x", intervals=intervals))
