"""Answers for a recording, which come when it has all been heard."""

from arasid.arrays import Array
from arasid.conversation.answers import Answer
from arasid.conversation.household import Household
from arasid.conversation.naming import members_prior, name_voices
from arasid.conversation.segmenter import RECORDED, Segmenter
from arasid.conversation.voices import Span, Voice, VoiceFinder, joined
from arasid.scoring.decision import Evidence, Thresholds, Verdict


class RecordedScene:
    """Segments, groups and names one scene. Of a voice that grouping is done with, only times and scores are kept."""

    def __init__(self, household: Household, thresholds: Thresholds, file: str, scene: slice) -> None:
        self._household, self._thresholds, self._file, self._first_channel = household, thresholds, file, scene.start
        self._segmenter = Segmenter(household.model, household.segmentation, scene.stop - scene.start, RECORDED)
        self._finder = VoiceFinder(lambda segments: members_prior(household, segments))
        self._voices: list[tuple[list[Span], Evidence]] = []
        self._overlaps: list[Answer] = []

    def push(self, block: Array) -> list[Answer]:
        for stretches in self._segmenter.push(block):
            self._keep(self._finder.add(stretches))
        return []

    def close(self) -> list[Answer]:
        self._keep(self._finder.add(self._segmenter.close()) + self._finder.close())
        self._voices.sort(key=lambda voice: voice[0][0])
        verdicts = name_voices([evidence for _, evidence in self._voices], self._thresholds)
        people: dict[tuple[str, int], list[int]] = {}
        for row, verdict in enumerate(verdicts):
            people.setdefault(("voice", row) if verdict.member is None else ("member", verdict.member), []).append(row)
        answers = self._overlaps
        for number, rows in enumerate(people.values(), 1):
            main = max(rows, key=lambda row: sum(turn.end - turn.start for turn in self._voices[row][0]))
            turns = joined(turn for row in rows for turn in self._voices[row][0])
            answers += [self._answer(turn, self._voices[main][1], verdicts[main], number) for turn in turns]
        return sorted(answers, key=lambda answer: (answer.start, answer.end))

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
