"""Answers for live audio, which come as each utterance ends. Recent voices are remembered in memory only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.diarization.channels import clearest
from arasid.diarization.diarizer import LONGEST_MEMORY, Diarizer, OnlineDiarizer
from arasid.diarization.result import Diarization
from arasid.diarization.segmenter import LIVE, Segmenter, embedding_segmenter
from arasid.diarization.segments import SegmentTable
from arasid.frontend.quality import NoiseTracker
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.naming.voices import VoiceEvidence, named_turns, voice_verdicts
from arasid.scoring.decision import Thresholds
from arasid.scoring.guests import GUEST_RATE
from arasid.util.arrays import RATE, Array

QUIET = 5 * RATE
SHORTEST_WINDOW = RATE
WINDOW_GUEST_RATE, LEAST_GUEST_RATE = 0.002, 0.0001
FEW_STRANGERS, STRANGER_SECONDS = 3, 5


@dataclass(frozen=True)
class Roster:
    """The members as they are at this moment, and what to call the source."""

    household: Household
    guest_rate: float | None
    """None leaves it to the scene."""
    source: str

    def rate(self, usual: float) -> float | None:
        """The guest rate that was asked for, or else the `usual` one. None for a model with fixed thresholds."""
        return self.guest_rate or usual if self.household.model.calibration else None

    def thresholds(self) -> Thresholds:
        """For fixed windows."""
        return self.household.thresholds(self.rate(WINDOW_GUEST_RATE))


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
    """Keeps a person's number while the clusters change. A member's is theirs for good."""

    def __init__(self) -> None:
        self._members, self._last = dict[str, int](), 0

    def of(self, name: str | None, own: Array, everyone: Array) -> int:
        """The arrays hold seconds by the numbers given so far: in this cluster, and in all."""
        if name in self._members:
            return self._members[name]
        mostly_its = (n for n in np.argsort(-own).tolist() if n and 2 * own[n] > everyone[n])
        free = (n for n in mostly_its if n not in self._members.values())
        number = next(free, self._last + 1)
        self._last = max(self._last, number)
        if name:
            self._members[name] = number
        return number


class LiveScene:
    """At each utterance the recent segments are clustered again, so that an early mistake does not last."""

    def __init__(self, household: Household, scene: slice, start: int, numbers: VoiceNumbers) -> None:
        self._household, self._scene, self._numbers, self._answered = household, scene, numbers, start
        self._segmenter, self._diarizer = self._new_segmenter(start), OnlineDiarizer(Diarizer.of(household.model))
        self._strangers = Strangers()
        self._given = np.zeros(0, int)
        """The number that each remembered segment's voice has been given, or 0."""

    def _new_segmenter(self, start: int) -> Segmenter[SegmentTable]:
        channels = self._scene.stop - self._scene.start
        return embedding_segmenter(self._household.model, self._household.segmentation, channels, LIVE, start)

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

    def _number(self, found: Diarization, cluster: int, name: str | None) -> int:
        rows, seconds = found.clusters == cluster, found.segments.seconds
        own, everyone = (np.bincount(self._given, weights) for weights in (seconds * rows, seconds))
        number, before = self._numbers.of(name, own, everyone), set(self._given[rows].tolist())
        self._given[rows] = number
        for absorbed in before - set(self._given.tolist()):
            self._strangers.note(absorbed, int(found.segments.end[-1]), stranger=False)
        return number

    def answers(self, regions: Sequence[SegmentTable], roster: Roster) -> list[Answer]:
        """For the regions of speech that a step has completed."""
        if not regions:
            return []
        household, fresh, answers = roster.household, SegmentTable.joined(regions), []
        found = self._diarizer.add(fresh)
        self._given = np.append(self._given, np.zeros(len(fresh), int))[-len(found.segments) :]
        wanted = np.flatnonzero(found.parts.segment >= len(self._given) - len(fresh))
        heard = VoiceEvidence(found, household, wanted, live=True)
        guest_rate = roster.rate(self._strangers.guest_rate(int(fresh.end[-1])))
        verdicts = voice_verdicts(heard, guest_rate)
        for own in named_turns(heard, guest_rate):
            name, seconds, number = household.speaker(verdicts[own.cluster]), found.seconds[own.cluster], None
            if name or found.is_voice[own.cluster]:
                number = self._number(found, own.cluster, name)
                stranger = seconds > STRANGER_SECONDS and own.evidence.scores.max() < 0
                self._strangers.note(number, own.turn.end, stranger=stranger)
            answers.append(own.answer(household, roster.source, self._scene.start, number))
            self._answered = max(self._answered, own.turn.end)
        return answers
