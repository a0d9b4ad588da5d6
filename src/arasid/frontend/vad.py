"""Which frames hold speech: an energy gate, and long-term spectral divergence (Ramirez et al., 2004)."""

import numpy as np

from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import BLOCK, frame_power, frames_of, windowed_spectra
from arasid.util.arrays import TINY, Array, decibels, moving_mean, pieces, quantiles

SILENCE_DBFS = -100.0
PAUSE_SHARE = 0.1
BAND_HZ = (100, 3500)

ENVELOPE_REACH = 6
NOISE_REACH = 3
NOISE_MEMORY = 0.95
OFFSET_DB = 5.0
HANGOVER = 8
NO_HANGOVER_ABOVE_DB = 25.0
# The paper moves its threshold with the absolute noise energy, 30 to 50 dB on the 16-bit scale. These are the
# same two points as distances below speech at -26 dBov, so that the decision does not depend on the gain.
SNR_POINTS_DB, THRESHOLD_POINTS_DB = (14.0, 34.0), (2.5, 6.0)
UPDATE_EVERY = 25


def pauses(power: Array) -> Array:
    """The quietest tenth of the frames, wherever they lie. Digital silence says nothing about the noise."""
    smooth = moving_mean(power, 2)
    audible = np.flatnonzero(-moving_max(-power, 2) > 1e-9 * power.max())
    candidates = audible if len(audible) else np.arange(len(power))
    return candidates[np.argsort(smooth[candidates], kind="stable")[: int(np.ceil(PAUSE_SHARE * len(candidates)))]]


def moving_max(values: Array, reach: int) -> Array:
    """The greatest over `reach` rows each way."""
    result = values[np.clip(np.arange(-reach, len(values) + reach), 0, len(values) - 1)]
    covered, width = 1, 2 * reach + 1
    while covered < width:
        step = min(covered, width - covered)
        result = np.maximum(result[step:], result[:-step])
        covered += step
    return result


def band_magnitudes(samples: Array, settings: FrontEnd) -> Array:
    """Magnitude spectra (frames, bins) over the speech band."""
    size = settings.window_samples
    frames = frames_of(samples, size, settings.hop_samples)
    low, high = (round(hertz * settings.fft_size / settings.sample_frequency) for hertz in BAND_HZ)
    parts = (windowed_spectra(part, np.hanning(size), settings.fft_size) for part in pieces(frames, 2 * BLOCK))
    return np.concatenate([np.abs(part[:, low:high]) for part in parts])


def ltsd(magnitudes: Array, noise: Array | None = None) -> Array:
    """Speech decisions for magnitude spectra. The noise starts as `noise`, or as the recording's own pauses."""
    power = np.einsum("ij,ij->i", magnitudes, magnitudes)
    if noise is None:
        noise = magnitudes[pauses(power)].mean(axis=0)
    loud = float(quantiles(power, 0.8))
    floor = max(1e-7 * float(power.max()) / magnitudes.shape[1], TINY)
    envelope = np.square(moving_max(magnitudes, ENVELOPE_REACH))
    smooth = moving_mean(magnitudes, NOISE_REACH)
    excess = np.empty(len(magnitudes))
    divergence = np.empty(len(magnitudes))
    for start in range(0, len(magnitudes), UPDATE_EVERY):
        rows = slice(start, start + UPDATE_EVERY)
        noise_power = np.maximum(np.square(noise), floor)
        divergence[rows] = decibels(envelope[rows] @ (1 / noise_power) / len(noise_power))
        threshold = np.interp(decibels(loud / noise_power.sum()), SNR_POINTS_DB, THRESHOLD_POINTS_DB)
        excess[rows] = divergence[rows] - OFFSET_DB - threshold
        quiet = smooth[rows][(excess[rows] <= 0) & (power[rows] > floor)]
        if len(quiet):
            kept = NOISE_MEMORY ** len(quiet)
            noise = kept * noise + (1 - kept) * quiet.mean(axis=0)
    speech = excess > 0
    faint = speech & (divergence < NO_HANGOVER_ABOVE_DB)
    return speech | (np.convolve(faint, np.ones(HANGOVER + 1))[: len(speech)] > 0)


def voiced_frames(
    samples: Array, settings: FrontEnd, magnitudes: Array | None = None, noise: Array | None = None
) -> Array:
    """`magnitudes` saves work where the caller already has `band_magnitudes`."""
    level = decibels(frame_power(samples, settings, centred=not settings.band_pass))
    voiced = level > SILENCE_DBFS
    if not voiced.any():
        return voiced
    if settings.energy_gate:
        voiced &= level > quantiles(level[voiced], 0.95) - settings.energy_gate_db
    if settings.ltsd:
        voiced &= ltsd(band_magnitudes(samples, settings) if magnitudes is None else magnitudes, noise)
    return voiced
