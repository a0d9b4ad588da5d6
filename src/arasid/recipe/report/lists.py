"""The %EER lines of a trial list: for all of it, and for each value of each key that describes its tests."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from arasid.recipe.data.keys import parse_keys
from arasid.recipe.data.trials import Trials
from arasid.recipe.report import verification
from arasid.recipe.report.results import Result
from arasid.util.arrays import Array


def linked_speakers(trials: Trials) -> list[str]:
    """A speaker for each of the list's names, where none is given: those that target trials link are one person."""
    targets, size = trials.targets, len(trials.names)
    links = coo_array((np.ones(targets.sum()), (trials.enrolled[targets], trials.tested[targets])), (size, size))
    components, first = connected_components(links, directed=False)[1].tolist(), dict[int, str]()
    for name, component in sorted(zip(trials.names, components, strict=True)):
        first.setdefault(component, name)
    return [first[component] for component in components]


def _groupings(conditions: Sequence[str]) -> Iterator[list[str]]:
    """Ways to group the names: all as one, by their condition's word, and by each key. "" leaves a name out."""
    yield ["trials"] * len(conditions)
    parts = {condition: condition.partition(" ") for condition in set(conditions)}
    yield [parts[condition][0] for condition in conditions]
    keys = {condition: parse_keys(rest) for condition, (_, _, rest) in parts.items()}
    for key in dict.fromkeys(key for condition in sorted(keys) for key in keys[condition]):
        labels = {condition: f"trials {key}={own[key]}" if key in own else "" for condition, own in keys.items()}
        yield [labels[condition] for condition in conditions]


def list_results(
    trials: Trials, scores: Array, speakers: Sequence[str], conditions: Sequence[str], head: str, keys: str
) -> Iterator[Result]:
    """`speakers` and `conditions` have an entry for each of the list's names. A trial's condition is its test's."""
    targets, people = trials.targets, np.array(speakers, object)
    for number, grouping in enumerate(_groupings(conditions)):
        labels, places = np.unique(np.array(grouping, object), return_inverse=True)
        groups = places[trials.tested]
        # A group needs both kinds of trial, and one that holds them all would repeat the first line.
        own, others = (np.bincount(groups[rows], minlength=len(labels)) for rows in (targets, ~targets))
        usable = (labels != "") & (own > 0) & (others > 0) & (own + others < len(trials)) | (number == 0)
        if len(rows := np.flatnonzero(usable[groups])):
            sides = people[trials.enrolled[rows]].tolist(), people[trials.tested[rows]].tolist()
            described = verification.Trials(targets[rows], *sides, labels[groups[rows]].tolist())
            yield from verification.verification_results(described, scores[rows], head, keys, intervals=True)
