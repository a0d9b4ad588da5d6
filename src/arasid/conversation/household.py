"""The members' models, loaded and ready to judge audio from one scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.arrays import RATE, Array, chunks
from arasid.conversation.answers import Answer
from arasid.conversation.channels import clearest
from arasid.frontend.quality import Quality, speech_pieces, without_long_pauses
from arasid.scoring.decision import Decision, Thresholds
from arasid.systems.model import Judge

MOST_MICROPHONES = 3
GUEST_RATE = 0.03
WINDOW, TYPICAL_WINDOWS = 5 * RATE, 4


@dataclass(frozen=True)
class Heard:
    """Scores for one stretch, before any decision. `overlap` is above zero for several voices at once."""

    scores: Array
    overlap: float
    speech_seconds: float
    channel: int


def pooled(stretches: Sequence[Heard]) -> Heard:
    weights = [stretch.speech_seconds for stretch in stretches]
    scores = np.average([stretch.scores for stretch in stretches], axis=0, weights=weights)
    overlap = float(np.average([stretch.overlap for stretch in stretches], weights=weights))
    return Heard(scores, overlap, sum(weights), stretches[int(np.argmax(weights))].channel)


@dataclass(frozen=True)
class Household:
    names: Sequence[str]
    judge: Judge
    model_name: str
    adjustment: tuple[float, float] = (1.0, 0.0)
    """The slope and offset that `calibrate` found for this room."""
    likeness: tuple[float, ...] = ()
    """For each member, the highest score between them and another member. Empty for fixed thresholds."""

    def thresholds(
        self, guest_rate: float | None, default_rate: float = GUEST_RATE, *, alone: bool = False
    ) -> Thresholds:
        """`alone` is for a question about one member.

        The calibration's strangers have microphones and accents of their own, and a home's people do not. So the
        members stand in for the guests: where one comes near another's threshold, that threshold rises.
        """
        model, (slope, offset) = self.judge.model, self.adjustment
        usual = model.thresholds_for(len(self.names), None, GUEST_RATE)
        raised = (max(0.0, slope * score + offset + usual.min_difference - usual.min_score) for score in self.likeness)
        return replace(
            model.thresholds_for(1 if alone else len(self.names), guest_rate, default_rate), raised=tuple(raised)
        )

    def typical_scores(self, recording: Array) -> Array:
        """Each member's mean unadjusted score over a few windows."""
        windows = chunks(speech_pieces(recording[: 60 * RATE], WINDOW, RATE), 1, TYPICAL_WINDOWS)
        scores = [own for part in windows if (own := self.judge.scores(part[0])) is not None]
        return np.mean(scores, axis=0) if scores else np.full(len(self.names), -np.inf)

    def hear(self, audio: Array, channels: Sequence[tuple[int, Quality]] | None = None) -> Heard | None:
        """`audio` is (samples, channels): one scene, whose clearest few microphones' scores are averaged."""
        channels = clearest(audio) if channels is None else channels
        good = [item for item in channels[:MOST_MICROPHONES] if item[1].snr_db > channels[0][1].snr_db - 10]
        each = (self.judge.scores(np.ascontiguousarray(audio[:, channel]), quality) for channel, quality in good)
        if not (scores := [own for own in each if own is not None]):
            return None
        (channel, quality), detector = channels[0], self.judge.model.overlap
        overlap = detector.excess(without_long_pauses(audio[:, channel], quality.voiced)) if detector else -1.0
        slope, offset = self.adjustment
        return Heard(slope * np.mean(scores, axis=0) + offset, overlap, quality.speech_seconds, channel)

    def answer(
        self, heard: Heard | None, thresholds: Thresholds, file: str, start: int, end: int, first_channel: int = 0
    ) -> Answer:
        """`start` and `end` count samples."""
        decision: Decision = "no_speech"
        speaker, scores = None, {}
        if heard:
            decision, index = ("overlap", None) if heard.overlap > 0 else thresholds.decide(heard.scores)
            speaker = None if index is None else self.names[index]
            scores = {name: round(float(score), 4) for name, score in zip(self.names, heard.scores, strict=True)}
        channel = first_channel + (heard.channel if heard else 0)
        return Answer(
            file, channel, round(start / RATE, 3), round(end / RATE, 3), decision, speaker, scores, self.model_name
        )
