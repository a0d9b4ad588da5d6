"""Chooses the bars of one_voice.py, and gives `enroll`'s errors on each corpus under bars chosen without it.

Each DATA is a data directory that holds no evaluation speaker. Each bar is the strictest that keeps to
the rates below in every corpus. All figures are percentages.

refused, warned   of one person's takes, alone and together
lost              of their speech, which is left out
close, far        of pairs who pass as one person, in two files / in one; in brackets, those who draw no warning either
conversation      the same, of pairs who take turns in a room
helper            of another person's two phrases, which are kept
"""

import argparse
import hashlib
import pickle
from collections import defaultdict
from dataclasses import astuple, replace
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np

from arasid.home import presets
from arasid.home.enrolment import phrases as phrase_module
from arasid.home.enrolment.adding import FEWEST_TO_MATCH
from arasid.home.enrolment.one_voice import FEWEST_GROUP_S, Bars, oddest_take, sift, stray_fits, voice_seconds
from arasid.home.enrolment.phrases import grouped, phrases_of, seconds_of, similarity
from arasid.storage import folders
from benchmarks.accuracy.takes import one_person, takes_in, two_people

REFUSED = 0.03  # of any one kind of take, so that the easy kinds cannot hide a hard one
WARNED, PHRASES_LOST = 0.1, 0.01
STRANGERS_AS_ONE = 0.001  # of pairs, since a new member is compared with each of the others


def embedded(model, data, cache):
    """Each take's phrases, less their bulky embeddings."""
    found, digest = {}, folders.digest_of(model).encode()
    for key, samples in takes_in(data):
        path = cache / hashlib.sha256(digest + samples.tobytes()).hexdigest()
        if not path.exists():
            path.write_bytes(pickle.dumps([replace(own, embedding=None) for own in phrases_of(model, [samples])]))
        found[key] = pickle.loads(path.read_bytes())
    return found


def given(takes, cases, *, joined=False):
    """The phrases of each case's takes together, as several files or as one."""
    return [
        [replace(phrase, take=0 if joined else number) for number, key in enumerate(keys) for phrase in takes[key]]
        for keys in cases
    ]


def widest_split(phrases, least_seconds):
    """The lowest bar at which `grouped` would part these phrases."""
    seen = [1.0]
    with patch.object(phrase_module, "similarity", lambda *pair: seen.append(similarity(*pair)) or 1.0):
        grouped(phrases, 0, least_seconds)
    return min(seen)


def same_voice(takes):
    """Above nearly all strangers and, since look-alikes are too rare to sample, as high as one person usually is."""
    each = {key: own for key, own in takes.items() if key[1] != "conversation" and len(own) >= FEWEST_TO_MATCH}
    strangers = [similarity(each[one], each[other]) for one, other in combinations(each, 2) if one[0] != other[0]]
    own = [similarity(takes[name, "first"], later) for (name, kind), later in each.items() if kind == "later"]
    return max(np.quantile(strangers, 1 - STRANGERS_AS_ONE), np.median(own))


def bars_for(takes):
    """Those that this corpus alone would allow."""
    kinds = defaultdict(list)
    for keys in one_person(list(takes)):
        kinds[tuple(kind for _, kind in keys)].append(keys)
    each_kind = [given(takes, cases) for cases in kinds.values()]
    singles = [own for kind in each_kind for own in kind]
    fits = np.concatenate([stray_fits(own) for own in singles])
    return [
        np.quantile(fits[np.isfinite(fits)], PHRASES_LOST),
        min(np.quantile([widest_split(own, FEWEST_GROUP_S) for own in kind], REFUSED) for kind in each_kind),
        min(np.quantile([oddest_take(own)[0] for own in kind], REFUSED) for kind in each_kind),
        np.quantile([widest_split(own, voice_seconds(own)) for own in singles], WARNED),
        same_voice(takes),
    ]


def strictest(allowed):
    return Bars(*np.min(allowed, axis=0)[:-1].round(2).tolist(), float(np.max(allowed, axis=0)[-1].round(2)))


def errors(takes, bars):
    singles = given(takes, one_person(list(takes)))
    sifted = [sift(own, bars) for own in singles]
    lost = sum(seconds_of(own.strays) for own in sifted) / sum(map(seconds_of, singles))
    refused, warned = np.mean([(bool(own.others), own.doubted_seconds > 0) for own in sifted], axis=0)
    figures = [
        f"{len(singles)} of one person: refused {100 * refused:.1f} warned {100 * warned:.1f} lost {100 * lost:.1f}"
    ]
    pairs = two_people(list(takes))
    for kind, cases in pairs.items():
        forms = [[sift(own, bars) for own in given(takes, cases, joined=joined)] for joined in (False, True)]
        passed = 100 * np.mean([[(not s.others, not (s.others or s.doubted_seconds)) for s in own] for own in forms], 1)
        figures.append(f"{len(cases)} {kind} " + " / ".join("{:.0f} ({:.0f})".format(*own) for own in passed))
    helped = [(takes[one], takes[other][:2]) for one, other in pairs["close"]]
    kept = [sum(own is word for own in sift(main + words, bars).own for word in words) / 2 for main, words in helped]
    return "; ".join([*figures, f"helper {100 * np.mean(kept):.0f}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "cache", type=Path, help="a folder that keeps the voiceprints; empty it when phrases.py changes"
    )
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA")
    parser.add_argument("--preset")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    model = presets.choose(arguments.preset, arguments.model).model()
    corpora = {data.name: embedded(model, data, arguments.cache) for data in arguments.data}
    allowed = {name: bars_for(takes) for name, takes in corpora.items()}
    for name, takes in corpora.items():
        bars = strictest([own for other, own in allowed.items() if other != name])
        print(f"{name}, left out, under {astuple(bars)}:\n  {errors(takes, bars)}", flush=True)
    print("from all:", strictest(list(allowed.values())))


if __name__ == "__main__":
    main()
