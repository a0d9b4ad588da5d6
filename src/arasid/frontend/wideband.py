"""A front end of the whole band, and every frame that is near speech."""

from dataclasses import replace

import numpy as np

from arasid.arrays import Array
from arasid.frontend.mfcc import cepstra, cosine_transform
from arasid.frontend.pipeline import deltas
from arasid.frontend.settings import FrontEnd

WIDEBAND = FrontEnd(
    band_pass=False, noise_reduction=False, style="kaldi", num_mel_bins=64, low_freq=40, high_freq=7600, num_ceps=0
)
_COSINES = cosine_transform(replace(WIDEBAND, num_ceps=30, cepstral_lifter=0))


def log_mel(samples: Array) -> Array:
    """Floored, so that digital silence and an empty top band look like ordinary quiet."""
    levels = cepstra(samples, WIDEBAND)
    return np.maximum(levels, np.maximum(levels.max(axis=0) - 17, levels.max() - 22))


def gmm_frames(levels: Array) -> Array:
    """Cepstra and deltas with zero mean and unit variance, since rooms and noise shrink their range."""
    static = levels.astype(np.float32) @ _COSINES
    frames = np.hstack([static, deltas(static)])
    return (frames - frames.mean(axis=0)) / (frames.std(axis=0) + 1e-3)


def network_frames(levels: Array) -> Array:
    """Log-mel frames (..., frames, bands), each band about its own mean."""
    levels = levels.astype(np.float32)
    return 0.3 * (levels - levels.mean(axis=-2, keepdims=True))
