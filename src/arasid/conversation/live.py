"""Answers for live audio, which come as each utterance ends. Recent voices are remembered in memory only."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from arasid.conversation.answers import Answer
from arasid.conversation.channels import clearest
from arasid.conversation.grouping import group
from arasid.conversation.household import Household
from arasid.conversation.naming import live_turn_verdict, members_prior, name_voices
from arasid.conversation.segmenter import LIVE, Segmenter
from arasid.conversation.stretches import Stretch, believed_seconds
from arasid.conversation.voices import FEWEST_VOICE_S, Span, turns_of
from arasid.frontend.quality import FEWEST_SPEECH_S, NoiseTracker
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.scoring.guests import GUEST_RATE
from arasid.systems.model import Segment
from arasid.util.arrays import RATE, Array

MOST_RECENT, LONGEST_MEMORY = 160, 3600 * RATE
QUIET = 5 * RATE
SHORTEST_WINDOW = RATE
WINDOW_GUEST_RATE, LEAST_GUEST_RATE = 0.002, 0.0001
FEW_STRANGERS, STRANGER_SECONDS = 3, 5

_Turn: TypeAlias = tuple[Span, Evidence, Verdict, int | None]
"""With its voice's evidence and number."""


@dataclass(frozen=True)
class Roster:
    """The members as they are at this moment, and what to call the source."""

    household: Household
    guest_rate: float | None
    """None leaves it to the scene."""
    source: str

    def thresholds(self, usual_rate: float = WINDOW_GUEST_RATE) -> Thresholds:
        """At the rate that was asked for, or else at `usual_rate`."""
        return self.household.thresholds(self.guest_rate if self.household.model.calibration else None, usual_rate)


class Strangers:
    """Each new stranger is one more chance of a look-alike. A visit brings a few, and a television brings hundreds."""

    def __init__(self) -> None:
        self._last_heard: dict[int, int] = {}

    def note(self, number: int, moment: int, *, stranger: bool) -> None:
        """`moment` counts samples."""
        self._last_heard = {n: then for n, then in self._last_heard.items() if moment - then < LONGEST_MEMORY}
        if stranger:
            self._last_heard[number] = moment
        else:
            self._last_heard.pop(number, None)

    def guest_rate(self, moment: int) -> float:
        count = sum(moment - then < LONGEST_MEMORY for then in self._last_heard.values())
        return max(GUEST_RATE * min(1, FEW_STRANGERS / max(count, 1)) ** 3, LEAST_GUEST_RATE)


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
            heard, roster.thresholds(), roster.source, start, self._position, self._scene.start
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
        self._recent, self._given, self._strangers = list[Stretch](), list[int](), Strangers()

    def _new_segmenter(self, start: int) -> Segmenter:
        channels = self._scene.stop - self._scene.start
        return Segmenter(self._household.model, self._household.segmentation, channels, LIVE, start)

    def push(self, step: Array, roster: Roster) -> list[Answer]:
        answers = [answer for found in self._segmenter.push(step) for answer in self.answers(found, roster)]
        quiet = self._segmenter.settled - self._answered >= QUIET
        return self._noted(answers + (self._silence(self._segmenter.settled, roster) if quiet else []))

    def pause(self, roster: Roster) -> list[Answer]:
        """Ends the utterance. The voices are kept."""
        answers = [answer for found in self._segmenter.close() for answer in self.answers(found, roster)]
        end = self._segmenter.position
        answers += self._silence(end, roster) if end - self._answered >= SHORTEST_WINDOW else []
        answers, self._segmenter, self._answered = self._noted(answers), self._new_segmenter(end), end
        return answers

    def _silence(self, end: int, roster: Roster) -> list[Answer]:
        start, self._answered = self._answered, end
        return [roster.household.answer(None, roster.thresholds(), roster.source, start, end, self._scene.start)]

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
        for absorbed in own.keys() - set(self._given):
            self._strangers.note(absorbed, self._recent[-1].end, stranger=False)
        return number

    def _turns(self, stretches: Sequence[Stretch], household: Household, thresholds: Thresholds) -> Iterator[_Turn]:
        groups, fresh = np.zeros(0, int), sum(not own.overlap for own in stretches)
        if fresh:
            self._remember([own for own in stretches if not own.overlap])
            groups = group(self._recent, prior=members_prior(household, [own.segment for own in self._recent]))
        members = [list(compress(self._recent, groups == row)) for row in range(groups.max(initial=-1) + 1)]
        voices = [Segment.pooled([stretch.segment for stretch in own]) for own in members]
        evidence, seconds = list(map(household.score, voices)), [voice.speech_seconds for voice in voices]
        verdicts = name_voices(evidence, seconds, thresholds)
        turns, crowds = turns_of(stretches, groups[len(groups) - fresh :].tolist())
        for row, spans in turns.items():
            if believed_seconds(members[row]) <= 0 or seconds[row] < FEWEST_SPEECH_S:
                continue
            verdict, number = replace(verdicts[row], decision="undecided"), None
            if verdicts[row].member is not None or seconds[row] >= FEWEST_VOICE_S:
                verdict, number = verdicts[row], self._number(groups == row, household.speaker(verdicts[row]))
                stranger = seconds[row] > STRANGER_SECONDS and evidence[row].scores.max() < 0
                self._strangers.note(number, spans[-1].end, stranger=stranger)
            for span in spans:
                turn = Segment.pooled([own.segment for own in stretches if span.holds(own)])
                own = live_turn_verdict(verdict, household.score(turn), turn.speech_seconds, thresholds)
                yield span, evidence[row], own, number
        for crowd in (own for own in crowds if own.segment.speech_seconds >= FEWEST_SPEECH_S):
            scores = household.score(crowd.segment)
            yield crowd.turns[0], scores, thresholds.decide(scores).as_overlap(), None

    def answers(self, stretches: Sequence[Stretch], roster: Roster) -> list[Answer]:
        """For the stretches that a step has completed."""
        if not stretches:
            return []
        household, thresholds = roster.household, roster.thresholds(self._strangers.guest_rate(stretches[-1].end))
        found = sorted(self._turns(stretches, household, thresholds), key=lambda turn: turn[0])
        self._answered = max([self._answered, *(span.end for span, *_ in found)])
        return [
            household.answer_with(
                scores, verdict, roster.source, self._scene.start + span.channel, span.start, span.end, voice=number
            )
            for span, scores, verdict, number in found
        ]
