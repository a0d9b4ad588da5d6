"""Answers for a recording, which come when it has all been heard."""

from bisect import bisect_left
from dataclasses import replace
from itertools import count

from arasid.conversation.answers import Answer
from arasid.conversation.household import Household
from arasid.conversation.naming import members_prior, name_voices, turn_verdict
from arasid.conversation.segmenter import RECORDED, Segmenter
from arasid.conversation.stretches import Stretch
from arasid.conversation.voices import Span, Voice, VoiceFinder, is_scrap, joined
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.util.arrays import RATE, Array


class RecordedScene:
    """Segments, groups and names one scene. Of a voice that grouping is done with, only times and scores are kept."""

    def __init__(self, household: Household, thresholds: Thresholds, file: str, scene: slice) -> None:
        self._household, self._thresholds, self._file, self._first_channel = household, thresholds, file, scene.start
        self._segmenter = Segmenter(household.model, household.segmentation, scene.stop - scene.start, RECORDED)
        self._finder = VoiceFinder(lambda segments: members_prior(household, segments))
        self._voices: list[tuple[list[Span], Evidence]] = []
        self._overlaps: list[Answer] = []
        self._scores: dict[tuple[int, int], tuple[Array, float]] = {}
        """Each stretch's own, and its seconds, by its start and channel."""

    def push(self, block: Array) -> list[Answer]:
        for stretches in self._segmenter.push(block):
            self._add(stretches)
        return []

    def close(self) -> list[Answer]:
        for stretches in self._segmenter.close():
            self._add(stretches)
        self._keep(self._finder.close())
        self._voices.sort(key=lambda voice: voice[0][0])
        seconds = [sum(turn.end - turn.start for turn in turns) / RATE for turns, _ in self._voices]
        verdicts = name_voices([evidence for _, evidence in self._voices], seconds, self._thresholds)
        people, longest = dict[tuple[str, int], list[int]](), max(seconds, default=0)
        for row, verdict in enumerate(verdicts):
            people.setdefault(("voice", row) if verdict.member is None else ("member", verdict.member), []).append(row)
        answers, places, numbers = self._overlaps, sorted(self._scores), count(1)
        for rows in people.values():
            main = max(rows, key=seconds.__getitem__)
            if scrap := verdicts[main].member is None and is_scrap(seconds[main], longest):
                verdicts[main] = replace(verdicts[main], decision="undecided")
            number = None if scrap else next(numbers)
            for turn in joined(turn for row in rows for turn in self._voices[row][0]):
                within = places[bisect_left(places, (turn.start,)) : bisect_left(places, (turn.end,))]
                own = [self._scores[place] for place in within if place[1] == turn.channel]
                verdict = turn_verdict(verdicts[main], own, self._thresholds)
                answers.append(self._answer(turn, self._voices[main][1], verdict, number))
        return sorted(answers, key=lambda answer: (answer.start, answer.end))

    def _add(self, stretches: list[Stretch]) -> None:
        for own in (stretch for stretch in stretches if not stretch.overlap):
            self._scores[own.start, own.channel] = self._household.score(own.segment).scores, own.seconds
        self._keep(self._finder.add(stretches))

    def _keep(self, voices: list[Voice]) -> None:
        for voice in voices:
            evidence = self._household.score(voice.segment)
            if voice.several:
                verdict = self._thresholds.decide(evidence).as_overlap()
                self._overlaps.append(self._answer(voice.turns[0], evidence, verdict, None))
            else:
                self._voices.append((voice.turns, evidence))

    def _answer(self, turn: Span, evidence: Evidence, verdict: Verdict, voice: int | None) -> Answer:
        place = self._file, self._first_channel + turn.channel, turn.start, turn.end
        return self._household.answer_with(evidence, verdict, *place, voice=voice)
