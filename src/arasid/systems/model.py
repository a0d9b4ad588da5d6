"""A model folder: a system with its bank, its fusion or calibration, and the detectors that guard it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arasid.arrays import Array
from arasid.errors import require
from arasid.frontend.overlap import OverlapDetector
from arasid.frontend.quality import FEWEST_SPEECH_S, Quality, measure_quality
from arasid.rooms.banks import NO_BANK, Bank
from arasid.rooms.blind import RoomEstimator
from arasid.scoring.calibration import Calibration
from arasid.scoring.decision import LLR_MIN_DIFFERENCE, Thresholds, guest_bound
from arasid.scoring.fusion import Fusion
from arasid.systems.base import SpeakerModel
from arasid.systems.builtin import BuiltinSystem
from arasid.systems.multicondition import MultiConditionSystem
from arasid.systems.neural import NeuralSystem
from arasid.systems.statistical import GmmSystem, IvectorSystem

SPEECH_SECONDS = "speech_seconds"


@dataclass(frozen=True)
class Model:
    system: GmmSystem | IvectorSystem | MultiConditionSystem | BuiltinSystem | NeuralSystem
    bank: Bank = NO_BANK
    fusion: Fusion | None = field(default_factory=Fusion)
    """None leaves the system's partial scores for the calibration to weigh."""
    thresholds: Thresholds = field(default_factory=Thresholds)
    """Used where there is no calibration."""
    calibration: Calibration | None = None
    guest_margin: float = 0.0
    """How far held-out guests scored above what a perfect calibration allows."""
    overlap: OverlapDetector | None = None
    room_estimator: RoomEstimator | None = None
    note: str = ""
    """How the thresholds were set, where users should be told."""

    def enroll(self, recordings: Sequence[Array]) -> SpeakerModel:
        seconds = sum(measure_quality(recording).speech_seconds for recording in recordings)
        return self.system.enroll(recordings, self.bank) | {SPEECH_SECONDS: np.array(seconds)}

    def thresholds_for(self, members: int, guest_rate: float | None, default_rate: float) -> Thresholds:
        if self.calibration is None:
            require(guest_rate is None, "a guest rate needs calibrated scores, and this model has fixed thresholds")
            return self.thresholds
        bound = guest_bound(default_rate if guest_rate is None else guest_rate, members)
        return Thresholds(bound + self.guest_margin, LLR_MIN_DIFFERENCE)


@dataclass(frozen=True)
class Evidence:
    """What one window says about each person, before calibration. Both arrays have a row for each."""

    parts: Array
    qualities: Array


class Judge:
    """A model and the people that it listens for."""

    def __init__(self, model: Model, voices: Sequence[SpeakerModel]) -> None:
        self.model = model
        self._scorer = model.system.scorer(voices)
        self._enrolled_seconds = np.array([float(voice[SPEECH_SECONDS]) for voice in voices])

    def evidence(self, samples: Array, quality: Quality) -> Evidence | None:
        raw = self._scorer(samples) if quality.speech_seconds >= FEWEST_SPEECH_S else None
        if raw is None:
            return None
        estimator = self.model.room_estimator
        rt60 = estimator.rt60(samples) if estimator and self.model.fusion is None else 0.0
        window = [quality.speech_seconds**-0.5, min(rt60, 1.2), min(quality.snr_db, 35), quality.narrow_band]
        qualities = np.column_stack([np.tile(window, (len(raw), 1)), np.maximum(self._enrolled_seconds, 1) ** -0.5])
        return Evidence(self.model.fusion(raw)[:, None] if self.model.fusion else raw, qualities)

    def scores(self, samples: Array, quality: Quality | None = None) -> Array | None:
        """One score for each person, or None if there is no speech."""
        evidence = self.evidence(samples, quality or measure_quality(samples))
        if evidence is None:
            return None
        calibration = self.model.calibration
        return calibration(evidence.parts, evidence.qualities) if calibration else evidence.parts[:, 0]
