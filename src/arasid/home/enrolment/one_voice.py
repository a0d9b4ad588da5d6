"""Whether what is to be enrolled is one person: a second voice is refused, and a stray sound is left out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.errors import ArasidError
from arasid.frontend.quality import measure_quality
from arasid.home.enrolment.phrases import MARGIN, Phrase, belonging, grouped, seconds_of, similarity
from arasid.home.excerpts import joined
from arasid.home.sources import SourceAudio, read_source
from arasid.scoring.backends import Cosine
from arasid.systems.base import Embedding
from arasid.systems.model import Model, Segment
from arasid.util.arrays import RATE, Array

FEWEST_GROUP_S = 2.5
SECOND_VOICE_S, SECOND_VOICE_SHARE = 6, 0.25  # less than both is a helper's few words
FEWEST_FOR_STRAYS = 5
BREATH_S, BREATH_LOUDNESS = 0.5, 0.5
COMPARED_PHRASES, MOST_PLACES_SAID = 16, 4


@dataclass(frozen=True)
class Bars:
    """Of `similarity`. `benchmarks/accuracy/one_voice.py` chooses them, on background speakers."""

    stray: float
    """Of `belonging`: a phrase of a second or more that is below this is left out."""
    two_people: float
    """Below this, any two sets of phrases are two people."""
    two_takes: float
    """Below this, a whole take is someone else's. A wrong file is the usual slip, and is quickly checked."""
    doubtful: float
    """Below this they may be."""
    same_voice: float
    """Above this, two people's takes are one person's."""

    @staticmethod
    def of(model: Model) -> "Bars":
        """A measured network's plain cosines hold up under moods and rooms. Other models' do so less."""
        cosines = model.calibration and model.system.vectors and model.system.vectors.backend == Cosine()
        return NETWORK_BARS if cosines else BUILTIN_BARS


NETWORK_BARS = Bars(stray=0.64, two_people=0.45, two_takes=0.5, doubtful=0.65, same_voice=0.98)
BUILTIN_BARS = Bars(stray=0.46, two_people=0.14, two_takes=0.37, doubtful=0.47, same_voice=0.98)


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


def voice_seconds(phrases: Sequence[Phrase]) -> float:
    """How much a second voice must say among these, to be more than a helper's few words."""
    return max(min(SECOND_VOICE_S, SECOND_VOICE_SHARE * seconds_of(phrases)), FEWEST_GROUP_S)


def stray_fits(phrases: Sequence[Phrase]) -> Array:
    """Each phrase's `belonging`, as if it lasted a second or more. A breath is the talker's own, and gets infinity."""
    if len(phrases) < FEWEST_FOR_STRAYS:
        return np.full(len(phrases), np.inf)
    seconds, loudness = np.transpose([(phrase.seconds, phrase.loudness) for phrase in phrases])
    breaths = (seconds < BREATH_S) & (loudness < BREATH_LOUDNESS)
    return np.where(breaths, np.inf, belonging(phrases) / np.sqrt(np.minimum(seconds, 1)))


def _by_voice(phrases: Sequence[Phrase], bars: Bars) -> Sifted:
    """Whatever takes they are in."""
    own, *rest = grouped(phrases, bars.two_people, FEWEST_GROUP_S) or [[]]
    # Many who each say little are a conversation too.
    others = [group for group in rest if seconds_of(group) >= voice_seconds(phrases)] or (
        rest if sum(map(seconds_of, rest)) >= SECOND_VOICE_SHARE * seconds_of(phrases) else []
    )
    strays = [phrase for group in rest[len(others) :] for phrase in group]
    kept: list[Phrase] = []
    for phrase, fit in zip(own, stray_fits(own), strict=True):
        (kept if fit >= bars.stray else strays).append(phrase)
    return Sifted(kept, others, strays)


def pooled(model: Model, phrases: Sequence[Phrase], sample: Array) -> Segment:
    """The phrases as one segment, heard in the room and noise of `sample`."""
    seconds = [phrase.seconds for phrase in phrases]
    embedding = Embedding.pooled([phrase.embedding for phrase in phrases], seconds)
    return Segment(embedding, sum(seconds), model.acoustics(sample, measure_quality(sample)))


def oddest_take(phrases: Sequence[Phrase]) -> tuple[float, list[list[Phrase]]]:
    """The lowest `similarity` of a take with the rest, and those two, the longer first; 1 if none is long enough."""
    least, lowest, parts = voice_seconds(phrases), 1.0, [list(phrases)]
    for take in sorted({phrase.take for phrase in phrases}):
        pair = [[phrase for phrase in phrases if (phrase.take == take) == inside] for inside in (True, False)]
        if all(len(own) > 1 and seconds_of(own) >= least for own in pair) and (alike := similarity(*pair)) < lowest:
            lowest, parts = alike, sorted(pair, key=seconds_of, reverse=True)
    return lowest, parts


def sift(phrases: Sequence[Phrase], bars: Bars) -> Sifted:
    """Groups the phrases of one or more takes by voice."""
    alike, takes = oddest_take(phrases)
    main, *odd = takes if alike < bars.two_takes else [phrases]
    found = _by_voice(main, bars)
    doubted = sum(map(seconds_of, grouped(found.own, bars.doubtful, voice_seconds(phrases))[1:]))
    return Sifted(
        found.own, sorted([*found.others, *map(list, odd)], key=seconds_of, reverse=True), found.strays, doubted
    )


def sift_each(phrases: Sequence[Phrase], bars: Bars) -> Sifted:
    """Of takes that the user has heard and says are one person: each keeps its own longest voice."""
    takes = [sift([p for p in phrases if p.take == take], bars) for take in sorted({p.take for p in phrases})]
    return Sifted(
        [phrase for take in takes for phrase in take.own],
        [voice for take in takes for voice in take.others],
        [phrase for take in takes for phrase in take.strays],
        sum(take.doubted_seconds for take in takes),
    )


def describe_voices(sifted: Sifted, recordings: Sequence[SourceAudio]) -> str:
    """Each voice's seconds and, of several recordings, the one that holds most of it."""

    def one(voice: list[Phrase]) -> str:
        seconds = np.bincount([phrase.take for phrase in voice], [phrase.seconds for phrase in voice])
        where = f" {'in' if np.count_nonzero(seconds) == 1 else 'mostly in'} {recordings[int(seconds.argmax())].name}"
        return f"{seconds.sum():.0f} s{where * (len(recordings) > 1)}"

    voices = [sifted.own, *sifted.others]
    subject = f"{recordings[0].name} holds" if len(recordings) == 1 else "these recordings hold"
    return f"{subject} {len(voices)} voices ({', '.join(map(one, voices))})"


def without(recordings: Sequence[SourceAudio], unwanted: Sequence[Phrase]) -> tuple[list[SourceAudio], list[str]]:
    """The recordings less those phrases, and a line for each recording that lost some."""
    kept, notes, by_take = list(recordings), [], defaultdict(list)
    for phrase in sorted(unwanted, key=lambda phrase: (phrase.take, phrase.start)):
        by_take[phrase.take].append(phrase)
    for take, own in by_take.items():
        samples, name = recordings[take].samples, recordings[take].name
        starts, ends = [0, *(p.end + MARGIN for p in own)], [*(max(p.start - MARGIN, 0) for p in own), len(samples)]
        rest = joined([samples[start:end, None] for start, end in zip(starts, ends, strict=True)])
        kept[take] = replace(read_source(rest), name=name, excerpt=recordings[take].excerpt)
        times = ", ".join(f"{p.start / RATE:.0f}" for p in own[:MOST_PLACES_SAID]) + " ..." * (
            len(own) > MOST_PLACES_SAID
        )
        where = "" if recordings[take].excerpt else f", at {times} s"
        notes.append(f"left out {seconds_of(own):.1f} s of {name}{where}: someone else, or a noise such as a cough")
    return kept, notes
