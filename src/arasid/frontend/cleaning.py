"""ARASID 3.1: a Butterworth band-pass, then a spectral gate driven by a noise fingerprint."""

import numpy as np

from arasid.audio.filters import butterworth_band, convolve
from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import frames_of, power_of
from arasid.frontend.vad import pauses
from arasid.util import fourier
from arasid.util.arrays import Array, decibels, moving_mean

GATE_FRAME_S = 0.032
SENSITIVITY = 2.0  # noise is above its own mean a third of the time, so the gate opens 3 dB higher


def band_pass(samples: Array, settings: FrontEnd) -> Array:
    """Samples (samples,) at the front end's rate, in and out."""
    band = settings.band_pass_low, settings.band_pass_high, settings.sample_frequency
    return convolve(samples, butterworth_band(*band)) if settings.band_pass else samples


def _analyse(samples: Array, rate: int) -> tuple[Array, Array]:
    """Half-overlapped spectra, and a window whose square overlaps to one."""
    hop = round(GATE_FRAME_S * rate / 2)
    window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)
    padded = np.pad(samples, (hop, 2 * hop - len(samples) % hop))
    return fourier.rfft(frames_of(padded, 2 * hop, hop) * window), window


def fingerprint(noise: Array, settings: FrontEnd) -> tuple[float, ...]:
    """The mean power in each of the gate's bins, in dB, from a recording of noise alone."""
    require(len(noise) >= 0.2 * settings.sample_frequency, "a noise recording needs at least 0.2 s")
    spectrum, _ = _analyse(band_pass(noise, settings), settings.sample_frequency)
    return tuple(decibels(power_of(spectrum[1:-2]).mean(axis=0)).tolist())


def reduce_noise(samples: Array, settings: FrontEnd) -> Array:
    """Turns down each time-frequency cell that is near the fingerprint. Keeps the length and the timing."""
    if not settings.noise_reduction or not samples.any():
        return samples
    spectrum, window = _analyse(samples, settings.sample_frequency)
    power = power_of(spectrum)
    if settings.noise_fingerprint:
        noise = 10 ** (np.array(settings.noise_fingerprint, np.float32) / 10)
    else:
        noise = power[pauses(power.sum(axis=1))].mean(axis=0)
    closed = (moving_mean(power, 1) < SENSITIVITY * noise).astype(np.float32)
    closed = moving_mean(moving_mean(closed, 1).T, 2).T
    spectrum *= np.exp(closed * float(-settings.noise_reduction_db / 20 * np.log(10)))
    frames = np.fft.irfft(spectrum) * window
    hop = len(window) // 2
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]
