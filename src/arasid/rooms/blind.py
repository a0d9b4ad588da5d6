"""Reverberation time from speech alone, after Falk and Chan (2010). Works at 8 kHz, whatever the input's band."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from arasid.audio.files import resample
from arasid.frontend.spectrum import frames_of, power_of, windowed_spectra
from arasid.models.svm import Classifier, Svm
from arasid.storage.names import stored
from arasid.util.arrays import RATE, Array, decibels, moving_mean, pieces, quantiles

ANALYSIS_RATE = 8000
WINDOW, HOP = 80, 20  # 10 ms frames every 2.5 ms: envelopes sampled at 400 Hz
CHANNELS = 23
MODULATION_HZ = np.geomspace(4, 128, 8)
LONGEST_PIECE_S = 10
CLASS_NAMES = ("clean", "low", "medium", "high")


def rt_class(rt60: float) -> int:
    """Avila's four classes: clean, up to 0.7 s, below 1 s, and the rest."""
    return int(rt60 > 0) + int(rt60 > 0.7) + int(rt60 >= 1)


@cache
def _filters() -> tuple[Array, Array, Array]:
    """Power responses of the gammatone and the modulation filters, and the channels' four groups."""
    corner = 1000 / 4.37
    centres = np.geomspace(125 + corner, 3600 + corner, CHANNELS) - corner
    offsets = (np.fft.rfftfreq(128, 1 / ANALYSIS_RATE)[:, None] - centres) / (1.019 * 24.7 * (centres / corner + 1))
    ratios = np.maximum(np.fft.rfftfreq(128, HOP / ANALYSIS_RATE), 1e-3)[:, None] / MODULATION_HZ
    groups = np.arange(CHANNELS)[:, None] * 4 // CHANNELS == np.arange(4)
    responses = (1 + offsets**2) ** -4, 1 / (1 + 4 * (ratios - 1 / ratios) ** 2), groups
    gammatone, modulation, grouping = (response.astype(np.float32) for response in responses)
    return gammatone, modulation, grouping


def _modulation_ratios(power: Array) -> Array:
    """Energy in each modulation band against the lowest, which speech owns and reverberation does not."""
    _, modulation, groups = _filters()
    envelopes = np.sqrt(power / power.mean(axis=0)).T
    frames = frames_of(np.ascontiguousarray(envelopes), 102, 51)  # 256 ms
    spectra = windowed_spectra(frames - frames.mean(axis=2, keepdims=True), np.hamming(102), 128)
    energy = decibels(groups.T @ power_of(spectra).mean(axis=1) @ modulation)
    return np.hstack([energy[:, :1], energy[:, 1:] - energy[:, :1]]).ravel()


def _cepstral_dynamics(levels: Array) -> Array:
    """Spread, skewness, kurtosis and median deviation of the change in c0, over three time scales."""
    c0, statistics = levels.mean(axis=1), []
    for lag in (1, 4, 10):
        change = c0[lag:] - c0[:-lag]
        spread = change.std() + 1e-3
        scaled = (change - change.mean()) / spread
        deviation = quantiles(np.abs(change - quantiles(change, 0.5)), 0.5)
        skewness, kurtosis = np.array([scaled, scaled**2]) @ scaled**2 / len(scaled)
        statistics += [np.log(spread), skewness, np.log1p(kurtosis), np.log(deviation + 1e-3)]
    return np.array(statistics)


def _steepest_falls(power: Array) -> Array:
    """Nothing dies faster than the room lets it. With each band's range, which says how much the noise hides."""
    levels = decibels(moving_mean(power @ _filters()[2], 1))
    ranges = np.diff(quantiles(levels, [0.03, 0.2, 0.5, 0.95]), axis=0)
    rows = [np.log1p(ranges)]
    for lag in (4, 10, 20, 35):
        rows.append(np.log1p(np.maximum(quantiles(levels[:-lag] - levels[lag:], [0.99, 0.9]), 0)))
    # Just above the floor only the tail is left, so falls there do not depend on the direct sound's share.
    low = levels[:-10] < quantiles(levels, 0.5)
    falls = np.sort(np.where(low, levels[:-10] - levels[10:], 0), axis=0)
    rows.append(np.log1p(np.maximum(falls[(np.array([0.99, 0.95, 0.85]) * (len(falls) - 1)).astype(int)], 0)))
    return np.concatenate(rows).ravel()


def room_features(samples: Array) -> Array:
    """Shaped (features,), for samples (samples,)."""
    samples = resample(np.resize(samples, max(len(samples), RATE)), RATE, ANALYSIS_RATE)
    frames = frames_of(samples / np.abs(samples).max(initial=1e-12), WINDOW, HOP)
    power = power_of(windowed_spectra(frames, np.hanning(WINDOW), 128)) @ _filters()[0]
    power += 1e-6 * power.mean() + 1e-12
    slow = power[: len(power) // 4 * 4].reshape(-1, 4, CHANNELS).mean(axis=1)
    return np.concatenate([_modulation_ratios(power), _cepstral_dynamics(decibels(slow)), _steepest_falls(slow)])


@dataclass(frozen=True)
class RoomEstimate:
    rt60: float
    reverberant: bool
    rt_class: int


@stored("room-estimator", "mean deviation regressor two_classes four_classes")
@dataclass(frozen=True)
class RoomEstimator:
    mean: Array
    deviation: Array
    regressor: Svm
    two_classes: Classifier
    four_classes: Classifier

    @staticmethod
    def fit(features: Array, rt60s: Array) -> "RoomEstimator":
        """From `room_features` (examples, features), and their RT60s in seconds."""
        mean, deviation = features.mean(axis=0), features.std(axis=0) + 1e-6
        scaled, classes = (features - mean) / deviation, np.array([rt_class(rt60) for rt60 in rt60s])
        classifiers = Classifier.fit(scaled, np.minimum(classes, 1)), Classifier.fit(scaled, classes)
        return RoomEstimator(mean, deviation, Svm.fit(scaled, rt60s), *classifiers)

    def _scaled(self, samples: Array) -> Array:
        parts = [piece for piece in pieces(samples, LONGEST_PIECE_S * RATE) if piece.any()] or [samples]
        return (np.mean([room_features(part) for part in parts], axis=0) - self.mean) / self.deviation

    def rt60(self, samples: Array) -> float:
        """In seconds, from speech (samples,)."""
        return max(0.0, self.regressor(self._scaled(samples)))

    def estimate(self, samples: Array) -> RoomEstimate:
        """From speech (samples,)."""
        scaled = self._scaled(samples)
        return RoomEstimate(max(0.0, self.regressor(scaled)), bool(self.two_classes(scaled)), self.four_classes(scaled))
