"""What stands out from a room's noise, and which of that has a voice's pitch. Cheap enough to run all day."""

from functools import cached_property

import numpy as np

from arasid.frontend.spectrum import frames_of, windowed_spectra
from arasid.frontend.vad import moving_max, pauses
from arasid.util.arrays import RATE, Array, decibels, moving_mean, quantiles, unit_length

FRAME = RATE // 25
FFT_SIZE, BINS = 1024, 257  # up to 4 kHz
LEVEL_BINS, PITCH_BINS = slice(7, 224), slice(7, 160)  # from 100 Hz to 3.5 and 2.5 kHz
PITCH_LAGS = slice(16, 115)  # at 8 kHz: from 500 down to 70 Hz
ABOVE_NOISE_DB, BELOW_LOUD_DB, FAINTEST = 2.5, 30, 1e-5
PERIODICITIES = 0.15, 0.35
"""From noise's to a sure voice's."""
PITCH_REACH, PITCH_GLIDE = 8, 3  # frames, and lags a frame


def spectra_of(audio: Array) -> Array:
    """Magnitudes (channels, frames, bins) of the whole frames of `audio` (samples, channels)."""
    frames = frames_of(np.ascontiguousarray(audio.T), FRAME, FRAME)
    return np.abs(windowed_spectra(frames, np.hanning(FRAME), FFT_SIZE)[..., :BINS])


def _across_bins(spectra: Array, reach: int) -> Array:
    totals = np.cumsum(np.pad(spectra, [(0, 0), (reach + 1, reach)], "edge"), axis=1, dtype=float)
    return (totals[:, 2 * reach + 1 :] - totals[:, : -2 * reach - 1]) / (2 * reach + 1)


class Sound:
    """Some seconds of one channel, as `spectra_of` gives them. Its quietest tenth is taken for the noise."""

    def __init__(self, spectra: Array) -> None:
        self.spectra, self._powers = spectra, np.square(spectra[:, LEVEL_BINS])
        self._power = self._powers.sum(axis=1)
        quiet = np.sqrt(np.square(spectra[pauses(self._power)]).mean(axis=0, keepdims=True))
        self._noise = np.maximum(_across_bins(quiet, 1)[0], FAINTEST).astype(np.float32)
        self._above_noise = decibels(self._powers @ self._noise[LEVEL_BINS] ** -2.0 / self._powers.shape[1]).clip(0, 20)
        self._below_loud = decibels(quantiles(self._power, 0.9)) - decibels(self._power)
        loud_enough = (moving_mean(self._above_noise, 1) > ABOVE_NOISE_DB) & (self._below_loud < BELOW_LOUD_DB)
        self.heard: Array = moving_max(loud_enough, 1)
        """For each frame."""

    @property
    def seconds(self) -> float:
        return float(self.heard.sum() * FRAME / RATE)

    @property
    def snr_db(self) -> float:
        return float(decibels(self._power.mean()) - decibels(np.square(self._noise[LEVEL_BINS]).sum()))

    @cached_property
    def envelope(self) -> Array:
        """Of unit length and zero mean, so that products are correlations."""
        levels = np.sqrt(moving_mean(self._power, 1))
        return unit_length(levels - levels.mean())

    @cached_property
    def pitch(self) -> Array:
        """For each frame, from 0 to 1: how surely it has a voice's pitch, and shares it with a neighbour."""
        # Flattened magnitudes in place of powers, or any narrow resonance would pass for a pitch.
        excess = np.maximum(self.spectra - self._noise, 0) / np.sqrt(_across_bins(self.spectra, 15) + FAINTEST)
        excess[:, : PITCH_BINS.start] = excess[:, PITCH_BINS.stop :] = 0
        correlations = np.fft.irfft(excess.astype(np.float32))[:, : PITCH_LAGS.stop]
        # A peak counts from the trough before it, since a rumble's correlation only falls.
        troughs = np.maximum(np.minimum.accumulate(correlations, axis=1), 0)
        peaks = np.maximum(correlations - troughs, 0)[:, PITCH_LAGS] / (correlations[:, :1] + 1e-12)
        shared = np.pad(np.sqrt((peaks[1:] * moving_max(peaks.T, PITCH_GLIDE).T[:-1]).max(axis=1)), 1)
        periodic = np.interp(np.maximum(shared[:-1], shared[1:]), PERIODICITIES, (0, 1))
        audible = np.interp(self._above_noise, (1, 5), (0, 1)) * np.interp(self._below_loud, (7, BELOW_LOUD_DB), (1, 0))
        return moving_mean(periodic * audible, 1)

    def near_pitch(self, least: float) -> Array:
        """For each frame, whether a `pitch` above `least` is as near as a consonant's vowel would be."""
        return moving_max(self.pitch, PITCH_REACH) > least
