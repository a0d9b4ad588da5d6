"""Follows voices through a recording of any length, a few minutes at a time. It needs no members."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from arasid.conversation.grouping import Prior, group, strays
from arasid.conversation.segmenter import RECORDED, Segmenter
from arasid.conversation.speech import SegmentationNetwork
from arasid.conversation.stretches import Stretch, believed_seconds, follows_voices
from arasid.errors import require
from arasid.frontend.quality import FEWEST_SPEECH_S
from arasid.systems.model import Model, Segment
from arasid.util.arrays import RATE, Array, unit_length

BATCH = 200
"""Stretches that are grouped together: four or five minutes of talk."""
MOST_REMEMBERED, MOST_RECALLED, EXEMPLARS = 100, 14, 40
LONGEST_PAUSE_IN_TURN = RATE // 2
FEWEST_VOICE_S = 1.4
OVERLAP_REACH, LONGEST_SHARED_OVERLAP = RATE // 2, 2 * RATE

PriorOf: TypeAlias = Callable[[Sequence[Segment | None]], Prior]
"""Makes a prior from each row's evidence."""


class Span(NamedTuple):
    """Counts samples."""

    start: int
    end: int
    channel: int

    def holds(self, stretch: Stretch) -> bool:
        return stretch.channel == self.channel and self.start <= stretch.start < self.end


@dataclass(frozen=True)
class Voice:
    turns: list[Span]
    """All that this person says, with its short pauses. Other voices' turns may overlap these."""
    clean: list[Span]
    """The parts of those in which nobody else talks."""
    segment: Segment
    """The clean speech, pooled."""
    several: bool = False
    """True for a stretch of several people at once that cannot be given to any of them."""

    @property
    def seconds(self) -> float:
        return sum(turn.end - turn.start for turn in self.turns) / RATE


@dataclass(frozen=True)
class _Exemplar:
    """A stretch that stands for its voice in later batches, without its bulky embedding or its place."""

    seconds: float
    voiceprint: Array
    colour: Array
    level_db: float
    start: int = -1
    end: int = -2


def joined(spans: Iterable[Span], pause: int = 0) -> list[Span]:
    """In order, with those that are at most `pause` samples apart made one."""
    found: list[Span] = []
    for span in sorted(spans):
        if found and span.start - found[-1].end <= pause:
            found[-1] = found[-1]._replace(end=max(found[-1].end, span.end))
        else:
            found.append(span)
    return found


def is_scrap(seconds: float, longest: float) -> bool:
    """Whether a voice is too short, beside the `longest`, to stand for a person. Most such are a laugh or a word."""
    return seconds < min(FEWEST_VOICE_S, longest / 10)


def _span(stretch: Stretch) -> Span:
    return Span(stretch.start, stretch.end, stretch.channel)


def turns_of(stretches: Sequence[Stretch], groups: Sequence[int]) -> tuple[dict[int, list[Span]], list[Voice]]:
    """Each group's turns, and the overlaps that are nobody's. `groups` has an item for each stretch without overlap.

    `stretches` are in order within each channel. A short overlap goes to those who talk just before and after it.
    """
    numbers = iter(groups)
    labelled = [(own, None if own.overlap else int(next(numbers))) for own in stretches]
    parts: list[tuple[int | None, Span, list[Stretch]]] = []
    for (number, _), items in groupby(labelled, key=lambda item: (item[1], item[0].channel)):
        own = [stretch for stretch, _ in items]
        for span in joined(map(_span, own), 0 if number is None else LONGEST_PAUSE_IN_TURN):
            parts.append((number, span, list(filter(span.holds, own))))
    turns, crowds = dict[int, list[Span]](), []
    for place, (number, span, own) in enumerate(parts):
        takers = [] if number is None else [(number, span)]
        if number is None and span.end - span.start <= LONGEST_SHARED_OVERLAP:
            for other, near, _ in parts[max(0, place - 1) : place + 2]:
                gap = max(near.start - span.end, span.start - near.end)
                if other is not None and near.channel == span.channel and gap <= OVERLAP_REACH:
                    takers.append((other, Span(min(span.start, near.end), max(span.end, near.start), span.channel)))
        for taker, taken in takers:
            turns.setdefault(taker, []).append(taken)
        if not takers:
            crowds.append(Voice([span], [], Segment.pooled([stretch.segment for stretch in own]), several=True))
    return {number: joined(own) for number, own in turns.items()}, crowds


@dataclass(frozen=True)
class _Remembered:
    voice: Voice
    exemplars: list[_Exemplar]
    voiceprint: Array
    belief: float

    @staticmethod
    def of(earlier: Sequence["_Remembered"], stretches: Sequence[Stretch], turns: list[Span]) -> "_Remembered":
        clean = joined(map(_span, stretches))
        if earlier:  # the longest lists grow in place, so that time stays linear
            longest, *others = sorted((own.voice for own in earlier), key=lambda voice: -len(voice.turns))
            longest.turns.extend(turns + [turn for voice in others for turn in voice.turns])
            longest.clean.extend(clean + [span for voice in others for span in voice.clean])
            turns, clean = longest.turns, longest.clean
        segment = Segment.pooled([own.voice.segment for own in earlier] + [own.segment for own in stretches])
        exemplars = [exemplar for own in earlier for exemplar in own.exemplars]
        exemplars += [_Exemplar(own.seconds, own.voiceprint, own.colour, own.level_db) for own in stretches]
        exemplars = [
            exemplars[n] for n in np.linspace(0, len(exemplars) - 1, min(EXEMPLARS, len(exemplars)), dtype=int)
        ]
        voiceprint = unit_length(np.sum([own.seconds * own.voiceprint for own in exemplars], axis=0))
        belief = believed_seconds(stretches) + sum(own.belief for own in earlier)
        return _Remembered(Voice(turns, clean, segment), exemplars, voiceprint, belief)


class VoiceFinder:
    """Takes stretches in order. A voice is given out when the recording ends, or when a hundred have displaced it."""

    def __init__(self, prior_of: PriorOf | None = None) -> None:
        self._prior_of, self._waiting, self._voices = prior_of, list[Stretch](), list[_Remembered]()

    def add(self, stretches: Iterable[Stretch]) -> list[Voice]:
        self._waiting += stretches
        if len(self._waiting) < BATCH:
            return []
        crowds, now = self._group(), max(own.voice.turns[-1].end for own in self._voices) if self._voices else 0
        # Someone who has said much is remembered through a longer silence.
        self._voices.sort(key=lambda own: (now - own.voice.turns[-1].end) / own.voice.segment.speech_seconds)
        self._voices, displaced = self._voices[:MOST_REMEMBERED], self._voices[MOST_REMEMBERED:]
        return self._finished(crowds + [own.voice for own in displaced if own.belief > 0])

    def close(self) -> list[Voice]:
        crowds = self._group()
        voices, self._voices = self._voices, []
        return self._finished(crowds + [own.voice for own in voices if own.belief > 0])

    @staticmethod
    def _finished(voices: list[Voice]) -> list[Voice]:
        heard = (voice for voice in voices if voice.segment.speech_seconds >= FEWEST_SPEECH_S)
        return [Voice(joined(own.turns), joined(own.clean), own.segment, own.several) for own in heard]

    def _recall(self, stretches: Sequence[Stretch]) -> list[_Remembered]:
        """Takes out of memory the voices that are most like some of the stretches."""
        voiceprints = np.array([own.voiceprint for own in stretches])
        self._voices.sort(key=lambda own: -np.sort(voiceprints @ own.voiceprint)[-3:].mean())
        recalled, self._voices = self._voices[:MOST_RECALLED], self._voices[MOST_RECALLED:]
        return recalled

    def _group(self) -> list[Voice]:
        stretches, self._waiting = sorted(self._waiting, key=lambda own: (own.channel, own.start)), []
        if not (clean := [own for own in stretches if not own.overlap]):
            return turns_of(stretches, [])[1]
        recalled = self._recall(clean)
        exemplars = [exemplar for own in recalled for exemplar in own.exemplars]
        known = [number for number, own in enumerate(recalled) for _ in own.exemplars]
        evidence = [None if row else own.voice.segment for own in recalled for row in range(len(own.exemplars))]
        prior = self._prior_of(evidence + [own.segment for own in clean]) if self._prior_of else None
        groups = group([*exemplars, *clean], known, prior).tolist()
        became, fresh = dict(zip(known, groups, strict=False)), groups[len(known) :]
        beliefs = [1] * len(known) + [own.belief for own in clean]
        stray = strays([*exemplars, *clean], beliefs, np.array(groups))[len(known) :]
        unwanted = {(own.channel, own.start) for own in compress(clean, stray)}
        clean, fresh = list(compress(clean, ~stray)), list(compress(fresh, ~stray))
        turns, crowds = turns_of([own for own in stretches if (own.channel, own.start) not in unwanted], fresh)
        for number in sorted({*became.values(), *fresh}):
            earlier = [own for row, own in enumerate(recalled) if became[row] == number]
            own = [stretch for stretch, its in zip(clean, fresh, strict=True) if its == number]
            self._voices.append(_Remembered.of(earlier, own, turns.get(number, [])))
        return crowds


def find_voices(
    model: Model, network: SegmentationNetwork | None, channels: int, blocks: Iterable[Array]
) -> list[Voice]:
    """The voices in `blocks` (samples, channels), in order of first speaking. No member sways the grouping."""
    require(follows_voices(model), "this model cannot tell voices apart unless they are enrolled; use another preset")
    segmenter, finder = Segmenter(model, network, channels, RECORDED), VoiceFinder()
    voices = [voice for block in blocks for found in segmenter.push(block) for voice in finder.add(found)]
    voices += [voice for found in segmenter.close() for voice in finder.add(found)] + finder.close()
    people = sorted((voice for voice in voices if not voice.several), key=lambda voice: voice.turns[0])
    longest = max((voice.seconds for voice in people), default=0)
    return [voice for voice in people if not is_scrap(voice.seconds, longest)]
