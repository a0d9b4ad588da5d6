"""Answers for live audio, which come as each utterance ends. Recent voices are remembered in memory only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from arasid.arrays import RATE, Array
from arasid.conversation.answers import Answer
from arasid.conversation.channels import clearest
from arasid.conversation.grouping import group
from arasid.conversation.household import Household
from arasid.conversation.naming import members_prior, name_voices, turn_verdict
from arasid.conversation.segmenter import LIVE, Segmenter
from arasid.conversation.stretches import Stretch, believed_seconds
from arasid.conversation.voices import Span, turns_of
from arasid.frontend.quality import FEWEST_SPEECH_S, NoiseTracker
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.systems.model import Segment

MOST_RECENT, LONGEST_MEMORY = 160, 3600 * RATE
QUIET = 5 * RATE
SHORTEST_WINDOW = RATE


@dataclass(frozen=True)
class Roster:
    """The members as they are at this moment, and what to call the source."""

    household: Household
    thresholds: Thresholds
    source: str


def _with_noise(answer: Answer, tracker: NoiseTracker) -> Answer:
    return replace(answer, extra={"noise_dbfs": round(tracker.level_dbfs, 1)})


class WindowScene:
    """ARASID 4.2's online mode: each window is judged alone."""

    def __init__(self, scene: slice, start: int) -> None:
        self._scene, self._position = scene, start
        self._trackers = [NoiseTracker() for _ in range(scene.start, scene.stop)]

    def push(self, window: Array, roster: Roster) -> list[Answer]:
        start, self._position = self._position, self._position + len(window)
        if len(window) < SHORTEST_WINDOW:
            return []
        noises = [tracker.update(samples) for tracker, samples in zip(self._trackers, window.T, strict=True)]
        heard = roster.household.score_audio(window, clearest(window, noises))
        answer = roster.household.answer(
            heard, roster.thresholds, roster.source, start, self._position, self._scene.start
        )
        return [_with_noise(answer, self._trackers[answer.channel - self._scene.start])]

    def pause(self, roster: Roster) -> list[Answer]:
        return []


class VoiceNumbers:
    """Keeps a person's number while the groups are made afresh. A member's is theirs for good."""

    def __init__(self) -> None:
        self._members, self._last = dict[str, int](), 0

    def of(self, name: str | None, own: Counter[int], everyone: Counter[int]) -> int:
        """The counters hold seconds by the numbers given so far: in this group, and in all."""
        if name in self._members:
            return self._members[name]
        free = (n for n, seconds in own.most_common() if 2 * seconds > everyone[n] and n not in self._members.values())
        number = next(free, self._last + 1)
        self._last = max(self._last, number)
        if name:
            self._members[name] = number
        return number


class LiveScene:
    """At each utterance the recent stretches are grouped anew, so that an early mistake does not last."""

    def __init__(self, household: Household, scene: slice, start: int, numbers: VoiceNumbers) -> None:
        self._household, self._scene, self._numbers, self._answered = household, scene, numbers, start
        self._segmenter = self._new_segmenter(start)
        self._recent, self._given = list[Stretch](), list[int]()

    def _new_segmenter(self, start: int) -> Segmenter:
        channels = self._scene.stop - self._scene.start
        return Segmenter(self._household.model, self._household.segmentation, channels, LIVE, start)

    def push(self, step: Array, roster: Roster) -> list[Answer]:
        answers = [answer for found in self._segmenter.push(step) for answer in self.answers(found, roster)]
        quiet = self._segmenter.settled - self._answered >= QUIET
        return answers + (self._silence(self._segmenter.settled, roster) if quiet else [])

    def pause(self, roster: Roster) -> list[Answer]:
        """Ends the utterance. The voices are kept."""
        answers, end = self.answers(self._segmenter.close(), roster), self._segmenter.position
        answers += self._silence(end, roster) if end - self._answered >= SHORTEST_WINDOW else []
        self._segmenter, self._answered = self._new_segmenter(end), end
        return answers

    def _silence(self, end: int, roster: Roster) -> list[Answer]:
        start, self._answered = self._answered, end
        return self._noted(
            [roster.household.answer(None, roster.thresholds, roster.source, start, end, self._scene.start)]
        )

    def _noted(self, answers: list[Answer]) -> list[Answer]:
        trackers = {answer.channel: NoiseTracker() for answer in answers}
        for channel, tracker in trackers.items():
            tracker.update(self._segmenter.recent(channel - self._scene.start))
        return [_with_noise(answer, trackers[answer.channel]) for answer in answers]

    def _remember(self, stretches: Sequence[Stretch]) -> None:
        recent, given = [*self._recent, *stretches], self._given + [0] * len(stretches)
        stale = sum(stretches[-1].start - own.end > LONGEST_MEMORY for own in self._recent)
        first = min(max(stale, len(recent) - MOST_RECENT), len(self._recent))
        self._recent, self._given = recent[first:], given[first:]

    def _number(self, rows: Array, name: str | None) -> int:
        own, everyone = Counter[int](), Counter[int]()
        for stretch, number, mine in zip(self._recent, self._given, rows, strict=True):
            everyone[number] += stretch.end - stretch.start
            own[number] += (stretch.end - stretch.start) * bool(mine and number)
        number = self._numbers.of(name, own, everyone)
        self._given = np.where(rows, number, self._given).tolist()
        return number

    def answers(self, stretches: Sequence[Stretch], roster: Roster) -> list[Answer]:
        """For the stretches that a step has completed."""
        household, clean = roster.household, [own for own in stretches if not own.overlap]
        groups, found = np.zeros(0, int), list[tuple[Span, Evidence, Verdict, int | None]]()
        if clean:
            self._remember(clean)
            groups = group(self._recent, prior=members_prior(household, [own.segment for own in self._recent]))
        voices = [
            Segment.pooled([self._recent[row].segment for row in np.flatnonzero(groups == number)])
            for number in range(groups.max(initial=-1) + 1)
        ]
        evidence = [household.score(voice) for voice in voices]
        verdicts = name_voices(evidence, roster.thresholds)
        turns, crowds = turns_of(stretches, groups[len(groups) - len(clean) :].tolist())
        for row, spans in turns.items():
            belief = believed_seconds(compress(self._recent, groups == row))
            if belief > 0 and voices[row].speech_seconds >= FEWEST_SPEECH_S:
                number = self._number(groups == row, household.speaker(verdicts[row]))
                for span in spans:
                    within = (s for s in clean if s.channel == span.channel and span.start <= s.start < span.end)
                    own = [(household.score(stretch.segment).scores, stretch.seconds) for stretch in within]
                    found.append((span, evidence[row], turn_verdict(verdicts[row], own, roster.thresholds), number))
        for crowd in (own for own in crowds if own.segment.speech_seconds >= FEWEST_SPEECH_S):
            scores = household.score(crowd.segment)
            found.append((crowd.turns[0], scores, roster.thresholds.decide(scores).as_overlap(), None))
        self._answered = max([self._answered, *(span.end for span, *_ in found)])
        return self._noted(
            [
                household.answer_with(
                    scores, verdict, roster.source, self._scene.start + span.channel, span.start, span.end, voice=number
                )
                for span, scores, verdict, number in sorted(found, key=lambda item: item[0])
            ]
        )
