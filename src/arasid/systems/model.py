"""What a home uses: a system with its bank, its fusion or calibration, its thresholds and its detectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

import arasid.systems.catalogue  # noqa: F401
from arasid.embedders.takes import Arrays, OneTake, Takes, each_take
from arasid.errors import require
from arasid.frontend.overlap import OverlapDetector
from arasid.frontend.quality import FEWEST_SPEECH_S, Quality, measure_quality
from arasid.rooms.banks import NO_BANK, Bank
from arasid.rooms.blind import RoomEstimator
from arasid.scoring.calibration import Calibration, trial_qualities
from arasid.scoring.conversation import ConversationModel
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Evidence, Thresholds
from arasid.scoring.fusion import Fusion
from arasid.scoring.guests import GuestThreshold
from arasid.storage.names import stored
from arasid.systems.base import Embedding, SpeakerModel, System
from arasid.systems.self_scale import SCALE_SECONDS, self_scale
from arasid.util.arrays import RATE, Array, pieces

QUALITY_SAMPLE = 30 * RATE
ENOUGH_SPEECH_S = 60  # more was never calibrated on, and does not make a look-alike a member


@dataclass(frozen=True)
class Segment:
    """A segment of speech, embedded once."""

    embedding: Embedding
    speech_seconds: float
    acoustics: Array
    """RT60 (s), signal-to-noise ratio (dB), and 1 if the top band is missing."""

    @staticmethod
    def pooled(segments: Sequence["Segment"]) -> "Segment":
        """As of all that speech, in bounded memory."""
        seconds = [segment.speech_seconds for segment in segments]
        embedding = Embedding.pooled([segment.embedding for segment in segments], seconds)
        return Segment(
            embedding, sum(seconds), np.average([own.acoustics for own in segments], axis=0, weights=seconds)
        )


def quality_terms(speech_seconds: float | Array, acoustics: Array) -> Array:
    """What the calibration knows of one side of a trial, shaped (..., 4)."""
    brevity = np.clip(speech_seconds, FEWEST_SPEECH_S, ENOUGH_SPEECH_S) ** -0.5
    return np.concatenate([np.expand_dims(brevity, -1), acoustics], axis=-1)


@stored(
    "model", "system bank fusion thresholds calibration guest_threshold overlap room_estimator self_scaled conversation"
)
@dataclass(frozen=True)
class Model:
    system: System
    bank: Bank = NO_BANK
    fusion: Fusion | None = field(default_factory=Fusion)
    """None leaves the system's partial scores for the calibration to weigh."""
    thresholds: Thresholds = field(default_factory=Thresholds)
    """Used where there is no calibration."""
    calibration: Calibration | None = None
    guest_threshold: GuestThreshold | None = None
    """For calibrated scores."""
    overlap: OverlapDetector | None = None
    room_estimator: RoomEstimator | None = None
    self_scaled: bool = False
    """For a network that nobody has calibrated: each person's cosines get a scale on which zero is cautious."""
    conversation: ConversationModel | None = None
    """How it tells voices apart and names them, if that has been fitted."""

    def acoustics(self, samples: Array, quality: Quality) -> Array:
        """A `Segment`'s `acoustics`, for speech such as `samples`."""
        estimator = self.room_estimator if self.fusion is None else None
        rt60 = estimator.rt60(samples) if estimator else 0.0
        return np.array([min(rt60, 1.2), min(quality.snr_db, 35), quality.narrow_band])

    def embed(self, samples: Array, quality: Quality | None = None) -> Segment | None:
        """Needs no members. None if `samples` (samples,) hold too little speech."""
        quality = quality or measure_quality(samples)
        embedding = self.system.embed(samples) if quality.speech_seconds >= FEWEST_SPEECH_S else None
        return Segment(embedding, quality.speech_seconds, self.acoustics(samples, quality)) if embedding else None

    def similarity(self, one: Segment, other: Segment) -> float | None:
        """The cosine of two segments' voiceprints, where the system has them."""
        first, second = (self.system.voiceprint(segment.embedding) for segment in (one, other))
        return None if first is None or second is None else float(first @ second)

    def enroll(self, recordings: Sequence[Array]) -> SpeakerModel:
        """From recordings, each shaped (samples,)."""
        return self.enroll_takes(OneTake(recordings))

    def _qualities(self, recordings: Sequence[Array]) -> Arrays:
        """A row for each recording that has speech: its seconds of speech, and then its acoustics."""
        spoken = [(samples, own) for samples in recordings if (own := measure_quality(samples)).speech_seconds]
        rows = [[own.speech_seconds, *self.acoustics(samples[:QUALITY_SAMPLE], own)] for samples, own in spoken]
        return {"rows": np.array(rows)} if rows else {}

    def enroll_takes(self, takes: Takes) -> SpeakerModel:
        """As the system's, with what the calibration must know of the speech."""
        speaker = self.system.enroll_takes(takes, self.bank)
        rows = np.vstack([own["rows"] for own in each_take(takes, "quality", self._qualities)])
        speaker["quality"] = quality_terms(rows[:, 0].sum(), np.average(rows[:, 1:], axis=0, weights=rows[:, 0]))
        if self.self_scaled and (vectors := self.system.vectors):
            opening = takes.opening(SCALE_SECONDS)
            speaker |= opening.derived("scale", lambda recordings: {"scale": self_scale(vectors.embedder, recordings)})
        return speaker

    def thresholds_for(self, members: int, guest_rate: float | None, default_rate: float, asked: int = 0) -> Thresholds:
        """`asked` is how many of the members a guest may be taken for, if not all."""
        if self.guest_threshold is None:
            require(guest_rate is None, "a guest rate needs calibrated scores, and this model has fixed thresholds")
            return self.thresholds
        rate = default_rate if guest_rate is None else guest_rate
        return Thresholds(self.guest_threshold.level(rate, members, asked or members), LLR_MIN_DIFFERENCE)


class Scorer:
    """A model and the people that it listens for."""

    def __init__(self, model: Model, speakers: Sequence[SpeakerModel]) -> None:
        self.model, self.speakers = model, speakers
        self._scorer = model.system.scorer(speakers)
        self._qualities = np.stack([speaker["quality"] for speaker in speakers])

    def _trials(self, embeddings: Sequence[Embedding], seconds: Array, acoustics: Array) -> tuple[Array, Array]:
        raw, fusion = self._scorer(embeddings), self.model.fusion
        parts = fusion(raw.mean(axis=2))[..., None] if fusion else raw.reshape(*raw.shape[:2], -1)
        return parts, trial_qualities(quality_terms(seconds, acoustics)[:, None], self._qualities)

    def _scores(self, parts: Array, qualities: Array) -> Array:
        if self.model.self_scaled:
            zero, unit = np.transpose([speaker["scale"] for speaker in self.speakers])
            return (parts[..., 0] - zero) / unit
        return self.model.calibration(parts, qualities) if self.model.calibration else parts[..., 0]

    def _evidence(self, parts: Array, qualities: Array) -> Evidence:
        scores, guests = self._scores(parts, qualities), self.model.guest_threshold
        return Evidence(scores, guests.lift(scores, qualities) if guests else np.zeros(scores.shape))

    def trials(self, segment: Segment) -> tuple[Array, Array]:
        """What the calibration takes: partial scores (people, parts), and qualities (people, qualities)."""
        parts, qualities = self._trials(
            [segment.embedding], np.array([segment.speech_seconds]), segment.acoustics[None]
        )
        return parts[0], qualities[0]

    def calibrated(self, segment: Segment) -> tuple[Array, Array]:
        """Each person's score (people,), and the qualities that `trials` gives."""
        parts, qualities = self.trials(segment)
        return self._scores(parts, qualities), qualities

    def evidence(self, segment: Segment) -> Evidence:
        return self._evidence(*self.trials(segment))

    def evidence_of(self, vectors: Array, seconds: Array, acoustics: Array) -> Evidence:
        """For many segments at once, with a row for each. It is shaped (segments, people)."""
        size = 20_000 // len(self.speakers)  # a trial's terms take far more room than its score
        blocks = zip(*(pieces(rows, size) for rows in (vectors, seconds, acoustics)), strict=True)
        each = [self._evidence(*self._trials(list(map(Embedding, own)), *rest)) for own, *rest in blocks]
        return Evidence(np.vstack([own.scores for own in each]), np.vstack([own.lift for own in each]))
