"""Where there is speech, where two talk at once, and where the talker may change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from arasid.arrays import RATE, Array
from arasid.frontend.quality import DETECTION
from arasid.models.onnx import open_session

FRAME = RATE // 25
SPEECH, OVERLAP, CHANGE = range(3)
"""The columns of an activity, which has a row for each frame. The first is 0, or the belief in speech."""

NETWORK_STEP, NETWORK_FIELD = 270, 991  # samples
# The network's classes: nobody, A, B, C, AB, AC, BC. Its letters hold within one window only.
TALKERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
# Across a room it doubts an eighth of real speech, so a little belief is enough there. Where it is sure of most
# speech, what it doubts is breath and clatter. The least belief is read off by a window's median one.
MEDIAN_BELIEFS, LEAST_BELIEFS = (0.9, 0.99), (0.15, 0.5)
PITCH_LAGS = slice(RATE // 500, RATE // 70)
PITCH_BAND_HZ, PERIODIC = (120, 2500), 0.3
CHANGE_FRAMES = 12


def sound_activity(voiced: Array, frames: int) -> Array:
    """Our own detector's view (frames, 3), from a `Quality`'s `voiced`: any sound above the noise is speech."""
    activity = np.zeros((frames, 3), np.float32)
    if len(voiced):
        activity[:, SPEECH] = voiced[np.minimum(np.arange(frames) * FRAME // DETECTION.hop_samples, len(voiced) - 1)]
    return activity


def pitched_share(samples: Array) -> float:
    """The share of the frames of `samples` (samples,) whose autocorrelation peaks at the pitch of a voice."""
    frames, hertz = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME), np.fft.rfftfreq(1024, 1 / RATE)
    # Magnitudes in place of powers, or any narrow resonance would pass for a pitch.
    spectra = np.abs(np.fft.rfft(frames * np.hanning(FRAME), 1024))
    correlations = np.fft.irfft(spectra * ((hertz > PITCH_BAND_HZ[0]) & (hertz < PITCH_BAND_HZ[1])))
    return float(np.mean(correlations[:, PITCH_LAGS].max(axis=1) > PERIODIC * correlations[:, 0]))


@dataclass(frozen=True)
class SegmentationNetwork:
    """pyannote's segmentation-3.0 (Plaquet and Bredin, 2023), as the bytes of its ONNX file."""

    content: bytes

    @cached_property
    def _session(self) -> Any:
        return open_session(self.content, "the segmentation network")

    def posteriors(self, samples: Array) -> Array:
        """Each class's probability (frames, 7) for up to 10 s of `samples` (samples,)."""
        padded = np.pad(samples / np.abs(samples).max(initial=1e-9), (0, max(0, RATE - len(samples))))
        (logs,) = self._session.run(None, {"input_values": padded[None, None].astype(np.float32)})[0]
        centres = (np.arange(len(samples) // FRAME) + 0.5) * FRAME
        return np.exp(
            logs[np.clip(np.rint((centres - NETWORK_FIELD / 2) / NETWORK_STEP).astype(int), 0, len(logs) - 1)]
        )

    def activity(self, samples: Array) -> Array:
        """Shaped (frames, 3)."""
        posteriors = self.posteriors(samples)
        belief, rows, reach = 1 - posteriors[:, 0], np.arange(len(posteriors)), CHANGE_FRAMES
        median = np.median([*belief[belief > LEAST_BELIEFS[0]], 0])
        speech = np.where(belief > np.interp(median, MEDIAN_BELIEFS, LEAST_BELIEFS), belief, 0)
        totals = np.cumsum(np.pad(posteriors @ TALKERS, ((reach + 1, reach), (0, 0))), axis=0)
        sides = (totals[rows + shift + reach] - totals[rows + shift] for shift in (0, reach))
        before, after = (side / (side.sum(axis=1, keepdims=True) + 0.5) for side in sides)
        change = before.sum(axis=1) * after.sum(axis=1) - (before * after).sum(axis=1)
        return np.column_stack([speech, posteriors[:, 4:].sum(axis=1) > 0.5, change]).astype(np.float32)
