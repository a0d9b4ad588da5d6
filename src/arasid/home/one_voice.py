"""Whether what is to be enrolled is one person: a second voice is refused, and a stray sound is left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.arrays import RATE, Array
from arasid.errors import ArasidError
from arasid.frontend.quality import measure_quality
from arasid.home.excerpts import joined
from arasid.home.phrases import MARGIN, Phrase, belonging, grouped, nearness, seconds_of
from arasid.home.recordings import Recording, read_recording
from arasid.scoring.backends import Cosine
from arasid.systems.base import Embedding
from arasid.systems.model import Model, Segment

FEWEST_GROUP_S = 2.5
# Of `nearness`. A wrong file is the usual slip and is quickly checked; within one take a change of mood is likelier.
NEAR_IN_TAKE, NEAR_ACROSS_TAKES, SURELY_NEAR = 0.55, 0.62, 0.75
SECOND_VOICE_S, SECOND_VOICE_SHARE = 6, 0.25  # less than both is a helper's few words
FEWEST_FOR_STRAYS = 5
BREATH_S, BREATH_LOUDNESS = 0.5, 0.5
COMPARED_PHRASES, MOST_PLACES_SAID = 16, 4


@dataclass(frozen=True)
class Bars:
    """Of `similarity`."""

    two_people: float
    """Below this, two sets of phrases are clearly two people."""
    doubtful: float
    """Below this they are two people unless some of their phrases are near each other."""
    stray: float
    """Of `belonging`, for a phrase of a second or more."""

    @staticmethod
    def of(model: Model) -> "Bars":
        """A measured network's plain cosines hold up under moods and rooms. Other models' do not."""
        if not model.calibration:
            return Bars(0.2, 0.5, 0.3)
        cosines = model.system.vectors and model.system.vectors.backend == Cosine()
        return Bars(0.35, 0.52, 0.38) if cosines else Bars(0.2, 0.65, 0.3)


class SeveralVoicesError(ArasidError):
    """The takes hold more than one person. The caller knows how they were chosen, and adds the mend."""


@dataclass(frozen=True)
class Sifted:
    """The longest voice's phrases, those of others who say much, and what is left."""

    own: list[Phrase]
    others: list[list[Phrase]]
    strays: list[Phrase]
    doubted_seconds: float = 0.0
    """Of `own`, which may be someone else's."""


def _least_seconds(phrases: Sequence[Phrase]) -> float:
    return max(min(SECOND_VOICE_S, SECOND_VOICE_SHARE * seconds_of(phrases)), FEWEST_GROUP_S)


def _sift(phrases: Sequence[Phrase], bars: Bars) -> Sifted:
    """By similarity alone."""
    own, *rest = grouped(phrases, bars.two_people, FEWEST_GROUP_S) or [[]]
    # Many who each say little are a conversation too.
    others = [group for group in rest if seconds_of(group) >= _least_seconds(phrases)] or (
        rest if sum(map(seconds_of, rest)) >= SECOND_VOICE_SHARE * seconds_of(phrases) else []
    )
    strays = [phrase for group in rest[len(others) :] for phrase in group]
    if len(own) < FEWEST_FOR_STRAYS:
        return Sifted(own, others, strays)
    kept: list[Phrase] = []
    for phrase, fit in zip(own, belonging(own), strict=True):
        breath = phrase.seconds < BREATH_S and phrase.loudness < BREATH_LOUDNESS
        (kept if breath or fit >= bars.stray * min(phrase.seconds, 1) ** 0.5 else strays).append(phrase)
    return Sifted(kept, others, strays)


def pooled(model: Model, phrases: Sequence[Phrase], sample: Array) -> Segment:
    """The phrases as one segment, heard in the room and noise of `sample`."""
    seconds = [phrase.seconds for phrase in phrases]
    embedding = Embedding.pooled([phrase.embedding for phrase in phrases], seconds)
    return Segment(embedding, sum(seconds), model.channel_terms(sample, measure_quality(sample)))


def _has_own_take(group: Sequence[Phrase], phrases: Sequence[Phrase]) -> bool:
    counts = Counter(phrase.take for phrase in phrases)
    return any(2 * count > counts[take] for take, count in Counter(phrase.take for phrase in group).items())


def sift(model: Model, phrases: Sequence[Phrase]) -> Sifted:
    """Groups the phrases of one or more takes by voice."""
    bars = Bars.of(model)
    sure = _sift(phrases, bars)
    main, *rest = grouped(sure.own, bars.doubtful, _least_seconds(phrases)) or [[]]
    own, others, doubted = list(main), list(sure.others), list[Phrase]()
    for group in rest:
        near, apart = nearness(main, group), _has_own_take(group, phrases)
        if near < (NEAR_ACROSS_TAKES if apart else NEAR_IN_TAKE):
            others.append(group)
        else:
            own += group
            doubted += group * (apart or near < SURELY_NEAR)
    return Sifted(own, sorted(others, key=seconds_of, reverse=True), sure.strays, seconds_of(doubted))


def describe_voices(sifted: Sifted, recordings: Sequence[Recording]) -> str:
    """Each voice's seconds and, of several recordings, the one that holds most of it."""

    def one(voice: list[Phrase]) -> str:
        seconds = np.bincount([phrase.take for phrase in voice], [phrase.seconds for phrase in voice])
        where = f" {'in' if np.count_nonzero(seconds) == 1 else 'mostly in'} {recordings[int(seconds.argmax())].name}"
        return f"{seconds.sum():.0f} s{where * (len(recordings) > 1)}"

    voices = [sifted.own, *sifted.others]
    subject = f"{recordings[0].name} holds" if len(recordings) == 1 else "these recordings hold"
    return f"{subject} {len(voices)} voices ({', '.join(map(one, voices))})"


def without(recordings: Sequence[Recording], unwanted: Sequence[Phrase]) -> tuple[list[Recording], list[str]]:
    """The recordings less those phrases, and a line for each recording that lost some."""
    kept, notes, by_take = list(recordings), [], defaultdict(list)
    for phrase in sorted(unwanted, key=lambda phrase: (phrase.take, phrase.start)):
        by_take[phrase.take].append(phrase)
    for take, own in by_take.items():
        samples, name = recordings[take].samples, recordings[take].name
        starts, ends = [0, *(p.end + MARGIN for p in own)], [*(max(p.start - MARGIN, 0) for p in own), len(samples)]
        rest = joined([samples[start:end, None] for start, end in zip(starts, ends, strict=True)])
        kept[take] = replace(read_recording(rest), name=name, excerpt=recordings[take].excerpt)
        times = ", ".join(f"{p.start / RATE:.0f}" for p in own[:MOST_PLACES_SAID]) + " ..." * (
            len(own) > MOST_PLACES_SAID
        )
        where = "" if recordings[take].excerpt else f", at {times} s"
        notes.append(f"left out {seconds_of(own):.1f} s of {name}{where}: someone else, or a noise such as a cough")
    return kept, notes
