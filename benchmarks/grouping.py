"""Fits `MERGE_WEIGHTS` of conversation/grouping.py, on conversations of background speakers.

build SET DATA...   nine conversations from each data directory, which must hold no evaluation speaker
fit SET HOME...     one set of weights for the models of these homes. Each corpus is first left out in turn, and the
                    share of its speech that then goes to the wrong voice is printed
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import talks
from scipy.optimize import linear_sum_assignment, minimize
from scipy.signal import oaconvolve
from scipy.special import expit
from worlds import Talker, load, subfolders

from arasid import Home
from arasid.arrays import seeded
from arasid.conversation import grouping
from arasid.conversation.segmenter import RECORDED, Segmenter
from arasid.frontend.quality import without_long_pauses
from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.data.speakers import joined_audio, total_seconds
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.statistical import statistical_response

CASTS = (1, 2, 3, 5, 5, 5, 8, 4, 1)
ONE_SEAT, CLOSE = (2, 5), (7, 8)  # which of them share a place in the room, and which have no room
EXCERPTS = (slice(None), slice(30), slice(30, 42), slice(42, 47), slice(20, 23))  # short recordings count too
PURE, RIDGE = 0.6, 0.05


def build(folder, data):
    people = {name: own for name, own in by_speaker(read_data_dir(data)).items() if total_seconds(own) > 40}
    for number, size in enumerate(CASTS):
        rng, cast = seeded(data.name, number), {}
        for name in rng.permutation(list(people))[:size]:
            speech = without_long_pauses(joined_audio(people[name], 90))
            cast[str(name)] = Talker(speech, speech)
        tracks = talks.dry_tracks(cast, rng) if size > 1 else {name: own.test for name, own in cast.items()}
        rt60, mixture = rng.uniform(0.3, 1.05), 0
        seats = [statistical_response(rng, rt60, rng.uniform(-7, 3)) for _ in range(size)]
        for dry, seat in zip(tracks.values(), seats[:1] * size if number in ONE_SEAT else seats, strict=True):
            heard = dry if number in CLOSE else oaconvolve(dry, seat)[: len(dry)]
            mixture = mixture + heard * dry.std() / heard.std() * 10 ** (rng.uniform(-4, 4) / 20)
        audio = add_noise(mixture, machine_noise(rng, len(mixture)), 30 if number in CLOSE else rng.uniform(15, 24))
        truth = {name: talks.speech_frames(dry) for name, dry in tracks.items()}
        talks.write_talk(folder / data.name / str(number), audio, truth, {})


def labelled(folder, stretches):
    """The stretches without overlap, and each one's seconds of each talker."""
    truth, clean = np.stack(list(np.load(folder / "truth.npz").values())), [own for own in stretches if not own.overlap]
    return clean, np.array([truth[:, own.start // 160 : own.end // 160].sum(axis=1) for own in clean]) / 100 + 1e-6


def heard(folder, household):
    segmenter = Segmenter(household.model, household.segmentation, 1, RECORDED)
    steps = [*segmenter.push(load(folder / "talk.wav").astype(np.float32)[:, None]), segmenter.close()]
    return labelled(folder, [stretch for step in steps for stretch in step])


def examples(stretches, seconds):
    """Each pair of groups on the way that the truth leads: its terms, whether it is one person, and its weight."""
    rows, found = grouping.Rows.of(stretches), []

    def truth(groups):
        shares = np.eye(groups.max() + 1)[groups].T @ seconds
        shares /= shares.sum(axis=1, keepdims=True)
        terms, pure, talker = grouping.pair_terms(rows, groups), shares.max(axis=1) > PURE, shares.argmax(axis=1)
        for one, other in zip(*np.nonzero(np.triu(np.outer(pure, pure), 1)), strict=True):
            weight = min(np.exp(terms[one, other, -1]), 10) ** 0.5 / len(pure)
            found.append([*terms[one, other], talker[one] == talker[other], weight])
        return shares @ shares.T - 0.6 + 0.1 * terms[..., 1] - terms @ grouping.MERGE_WEIGHTS

    with patch.multiple(grouping, SURE_ODDS=np.inf, LEAST_MERGE_ODDS=0):
        grouping.group(stretches, prior=truth)
    return found


def regression(rows):
    terms, same, weights = rows[:, :-2], rows[:, -2], rows[:, -1]

    def loss(line):
        odds = terms @ line
        total = weights @ (np.logaddexp(0, odds) - same * odds) + RIDGE / 2 * line @ line
        return total, terms.T @ (weights * (expit(odds) - same)) + RIDGE * line

    return minimize(loss, np.zeros(terms.shape[1]), jac=True).x


def confusion(stretches, seconds):
    groups = grouping.group(stretches)
    table = np.eye(groups.max() + 1)[groups].T @ seconds
    return 100 * (1 - table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def fit(corpora):
    """`corpora` has, by name, a list of conversations for each model."""
    rows = {}
    for name, models in corpora.items():
        parts = [(own[part], seconds[part]) for each in models for own, seconds in each for part in EXCERPTS]
        rows[name] = np.array([row for part in parts if len(part[0]) > 2 for row in examples(*part)])
    for name, models in corpora.items():
        grouping.MERGE_WEIGHTS = regression(np.vstack([own for other, own in rows.items() if other != name]))
        print(f"{name} left out:", *(f"{np.mean([confusion(*own) for own in each]):.1f}%" for each in models))
    print("MERGE_WEIGHTS =", regression(np.vstack(list(rows.values()))).round(2).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["build", "fit"])
    parser.add_argument("set", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", metavar="DATA|HOME")
    arguments = parser.parse_args()
    if arguments.action == "build":
        for data in arguments.folders:
            build(arguments.set, data)
    else:
        households = [Home(folder).household() for folder in arguments.folders]
        corpora = {corpus.name: subfolders(corpus) for corpus in subfolders(arguments.set)}
        fit({name: [[heard(talk, home) for talk in own] for home in households] for name, own in corpora.items()})


if __name__ == "__main__":
    main()
