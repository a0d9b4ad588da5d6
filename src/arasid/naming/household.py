"""The members' models, loaded and ready to judge audio from one scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.diarization.channels import clearest
from arasid.diarization.speech import SegmentationNetwork
from arasid.frontend.quality import Quality, without_long_pauses
from arasid.naming.answers import Answer
from arasid.scoring.decision import Evidence, Thresholds, Verdict
from arasid.scoring.guests import GUEST_RATE
from arasid.systems.model import Model, Scorer, Segment
from arasid.util.arrays import RATE, Array

MOST_MICROPHONES = 3


@dataclass(frozen=True)
class ScoredWindow:
    """One window, before any decision. `overlap` is above zero for several voices at once."""

    evidence: Evidence
    overlap: float
    speech_seconds: float
    channel: int
    segment: Segment | None = None
    """The clearest channel's, unless windows have been pooled."""


def pooled(windows: Sequence[ScoredWindow]) -> ScoredWindow:
    weights = [window.speech_seconds for window in windows]
    evidence = Evidence.pooled([window.evidence for window in windows], weights)
    overlap = float(np.average([window.overlap for window in windows], weights=weights))
    return ScoredWindow(evidence, overlap, sum(weights), windows[int(np.argmax(weights))].channel)


def _times(start: int, end: int) -> tuple[float, float]:
    return round(start / RATE, 3), round(end / RATE, 3)


@dataclass(frozen=True)
class Household:
    names: Sequence[str]
    scorer: Scorer
    model_name: str
    shift: float = 0.0
    """How far `calibrate` has moved the threshold."""
    segmentation: SegmentationNetwork | None = None

    @property
    def model(self) -> Model:
        return self.scorer.model

    def thresholds(
        self, guest_rate: float | None, default_rate: float = GUEST_RATE, *, alone: bool = False
    ) -> Thresholds:
        """`alone` is for a question about one member."""
        usual = self.model.thresholds_for(len(self.names), guest_rate, default_rate, 1 if alone else len(self.names))
        return replace(usual, min_score=usual.min_score + self.shift)

    def score(self, segment: Segment) -> Evidence:
        return self.scorer.evidence(segment)

    def score_audio(self, audio: Array, channels: Sequence[tuple[int, Quality]] | None = None) -> ScoredWindow | None:
        """`audio` is (samples, channels): one scene, whose clearest few microphones' scores are averaged."""
        channels = clearest(audio) if channels is None else channels
        good = [item for item in channels[:MOST_MICROPHONES] if item[1].snr_db > channels[0][1].snr_db - 10]
        each = (self.model.embed(np.ascontiguousarray(audio[:, channel]), quality) for channel, quality in good)
        if not (segments := [segment for segment in each if segment]):
            return None
        (channel, quality), detector = channels[0], self.model.overlap
        overlap = detector.excess(without_long_pauses(audio[:, channel], quality.voiced)) if detector else -1.0
        evidence = Evidence.pooled([self.score(segment) for segment in segments])
        return ScoredWindow(evidence, overlap, quality.speech_seconds, channel, segments[0])

    def answer(
        self,
        heard: ScoredWindow | None,
        thresholds: Thresholds,
        file: str,
        start: int,
        end: int,
        first_channel: int = 0,
    ) -> Answer:
        """`start` and `end` count samples."""
        if not heard:
            return Answer(file, first_channel, *_times(start, end), "no_speech", None, {}, None, self.model_name)
        verdict = thresholds.decide(heard.evidence)
        verdict = verdict.as_overlap() if heard.overlap > 0 else verdict
        return self.answer_with(heard.evidence, verdict, file, first_channel + heard.channel, start, end)

    def speaker(self, verdict: Verdict) -> str | None:
        return None if verdict.member is None else self.names[verdict.member]

    def answer_with(
        self, evidence: Evidence, verdict: Verdict, file: str, channel: int, start: int, end: int
    ) -> Answer:
        """As `answer`, for a verdict that has been reached."""
        scores = {name: round(float(score), 4) for name, score in zip(self.names, evidence.scores, strict=True)}
        times, speaker, threshold = _times(start, end), self.speaker(verdict), round(verdict.threshold, 4)
        return Answer(file, channel, *times, verdict.decision, speaker, scores, threshold, self.model_name)
