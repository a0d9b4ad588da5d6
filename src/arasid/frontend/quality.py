"""How much speech a segment of audio holds, and in what state. The same for every speaker model."""

from dataclasses import dataclass

import numpy as np

from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import frame_power, frames_of, power_of, windowed_spectra
from arasid.frontend.vad import SILENCE_DBFS, band_magnitudes, ltsd, pauses, voiced_frames
from arasid.util.arrays import RATE, Array, decibels, moving_mean, pieces

DETECTION = FrontEnd(band_pass=False, noise_reduction=False)
FEWEST_SPEECH_S = 0.4
PAUSE_REACH = 25
NOISE_RISE = 1.12  # 1 dB a buffer


@dataclass(frozen=True)
class Quality:
    voiced: Array
    snr_db: float = 0.0
    """Mean power over that of the pauses, in the speech band. A room's tails count as noise."""
    narrow_band: bool = False

    @property
    def speech_seconds(self) -> float:
        return float(self.voiced.sum() * DETECTION.frame_seconds)


def _top_band_is_missing(samples: Array) -> bool:
    """True for audio that has been through 8 kHz."""
    power = power_of(windowed_spectra(frames_of(samples, 256, 512), np.blackman(256), 256)).mean(axis=0)
    return bool(decibels(power[72:104].mean()) < decibels(power[32:54].mean()) - 30)  # 4.5-6.5 against 2-3.4 kHz


def measure_quality(samples: Array, noise: Array | None = None) -> Quality:
    """`noise` is a `NoiseTracker`'s; without it the segment's own pauses are used."""
    magnitudes = band_magnitudes(samples, DETECTION)
    voiced = voiced_frames(samples, DETECTION, magnitudes, noise)
    if Quality(voiced).speech_seconds < FEWEST_SPEECH_S:
        return Quality(voiced)
    power = moving_mean(np.square(magnitudes).sum(axis=1), 1)
    snr = decibels(power.mean()) - decibels(power[pauses(power)].mean())
    return Quality(voiced, float(snr), _top_band_is_missing(samples))


def without_long_pauses(samples: Array, voiced: Array | None = None) -> Array:
    """Keeps a quarter of a second around all speech, since the models learnt from tails and short pauses too."""
    voiced = voiced_frames(samples, DETECTION) if voiced is None else voiced
    if not voiced.any():
        return samples[:0]
    near = np.convolve(voiced, np.ones(2 * PAUSE_REACH + 1))[PAUSE_REACH:-PAUSE_REACH] > 0
    return samples[
        np.pad(np.repeat(near, DETECTION.hop_samples), (0, DETECTION.window_samples), "edge")[: len(samples)]
    ]


def speech_pieces(samples: Array, size: int, shortest: int) -> list[Array]:
    """The speech, without its long pauses, in pieces of about `size` samples."""
    speech = np.concatenate([without_long_pauses(part) for part in pieces(samples, 30 * RATE)])
    return [part for part in pieces(speech, size) if len(part) >= shortest]


class NoiseTracker:
    """A room's noise over hours. It follows at once when nobody speaks, and rises only slowly while someone does."""

    def __init__(self) -> None:
        self._noise: Array | None = None
        self.level_dbfs = SILENCE_DBFS

    def update(self, samples: Array) -> Array | None:
        """Takes the next samples (samples,), and gives the noise's magnitudes (bins,)."""
        magnitudes = band_magnitudes(samples, DETECTION)
        quiet = pauses(np.square(magnitudes).sum(axis=1))
        noise, level = (
            magnitudes[quiet].mean(axis=0),
            float(decibels(frame_power(samples, DETECTION, centred=True)[quiet].mean())),
        )
        if self._noise is not None and self._noise.any() and ltsd(magnitudes).mean() > 0.2:
            # Talk with no real pause makes the noise seem louder, but by a few decibels only; more is a new noise.
            noise = np.clip(self._noise * NOISE_RISE, noise / 1.4, noise)
        self._noise, self.level_dbfs = noise, max(level, SILENCE_DBFS)
        return noise
