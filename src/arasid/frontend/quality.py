"""How much speech a stretch of audio holds, and in what state. The same for every speaker model."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from arasid.arrays import Array, decibels, moving_mean
from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import frames_of, power_of
from arasid.frontend.vad import band_magnitudes, pauses, voiced_frames

DETECTION = FrontEnd(band_pass=False, noise_reduction=False)
FEWEST_SPEECH_S = 0.4


@dataclass(frozen=True)
class Quality:
    speech_seconds: float
    snr_db: float = 0.0
    """Mean power over that of the pauses, in the speech band. A room's tails count as noise."""
    narrow_band: bool = False


def _top_band_is_missing(samples: Array) -> bool:
    """True for audio that has been through 8 kHz."""
    power = power_of(scipy.fft.rfft(frames_of(samples, 256, 512) * np.blackman(256).astype(np.float32))).mean(axis=0)
    return bool(decibels(power[72:104].mean()) < decibels(power[32:54].mean()) - 30)  # 4.5-6.5 against 2-3.4 kHz


def measure_quality(samples: Array) -> Quality:
    magnitudes = band_magnitudes(samples, DETECTION)
    seconds = float(voiced_frames(samples, DETECTION, magnitudes).sum() * DETECTION.frame_seconds)
    if seconds < FEWEST_SPEECH_S:
        return Quality(seconds)
    power = moving_mean(np.square(magnitudes).sum(axis=1), 1)
    snr = decibels(power.mean()) - decibels(power[pauses(power)].mean())
    return Quality(seconds, float(snr), _top_band_is_missing(samples))
