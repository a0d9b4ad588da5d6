"""Mel cepstra as HTK or Kaldi computes them, with c0 or the log-energy first."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import frame_power, spectrum_blocks, used_bins
from arasid.util.arrays import Array

INT16_SCALE = 32768.0  # both toolkits keep 16-bit sample values, and their floors assume it
KALDI_FLOOR = float(np.finfo(np.float32).eps)


def mel(hertz: Array | float) -> Array:
    """Mels, by the formula that HTK and Kaldi share."""
    return 1127 * np.log1p(hertz / 700)


@cache
def mel_filters(settings: FrontEnd) -> Array:
    """Triangles on the mel scale, shaped (bins, filters)."""
    bins = mel(np.fft.rfftfreq(settings.fft_size, 1 / settings.sample_frequency)[used_bins(settings)])
    edges = np.linspace(mel(settings.low_freq), mel(settings.top_frequency), settings.num_mel_bins + 2)
    filters = np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0]))
    require(filters.any(axis=0).all(), "num-mel-bins is too large for this band and frame-length")
    return filters.astype(np.float32)


@cache
def cosine_transform(settings: FrontEnd) -> Array:
    """The liftered DCT, shaped (filters, cepstra)."""
    count, order = settings.num_mel_bins, np.arange(settings.num_ceps)
    transform = np.sqrt(2 / count) * np.cos(np.pi / count * np.outer(np.arange(count) + 0.5, order))
    if settings.style == "kaldi":
        transform[:, 0] /= np.sqrt(2)
    if lifter := settings.cepstral_lifter:
        transform *= 1 + lifter / 2 * np.sin(np.pi * order / lifter)
    return transform.astype(np.float32)


def _level_gain(samples: Array, settings: FrontEnd) -> float:
    peak = 0.0 if settings.level == "none" else float(max(samples.max(initial=0), -samples.min(initial=0)))
    if peak == 0:
        return 1.0
    if settings.level == "peak":
        return 1 / peak
    from arasid.audio.p56 import active_level

    # P.56's thresholds are absolute, so measure at full scale, where a quiet recording reads the same as a loud one.
    return 10 ** ((-26 - active_level(samples / peak, settings.sample_frequency)) / 20) / peak


def cepstra(
    samples: Array, settings: FrontEnd, magnitudes: Array | None = None, full_scale: float = INT16_SCALE
) -> Array:
    """Static features (frames, features), after scaling the level.

    `magnitudes` (frames, bins) saves work where the caller has those of `spectrum_blocks`.
    """
    gain, filters = full_scale * _level_gain(samples, settings), mel_filters(settings)
    power, floor = (1, 1.0) if settings.style == "htk" else (2, KALDI_FLOOR)
    blocks: Iterable[Array]
    blocks = map(np.abs, spectrum_blocks(samples, settings)) if magnitudes is None else [magnitudes]
    if power == 2:  # in place only in arrays of our own
        blocks = (np.square(block, out=None if block is magnitudes else block) for block in blocks)
    features = np.concatenate([block @ filters for block in blocks])
    features *= gain**power
    np.log(np.maximum(features, floor, out=features), out=features)
    if settings.num_ceps:
        features = features @ cosine_transform(settings)
    if settings.use_energy:
        energy = frame_power(samples, settings, centred=settings.style == "kaldi")
        features[:, 0] = np.log(np.maximum(energy * (settings.window_samples * gain**2), floor))
    return features
