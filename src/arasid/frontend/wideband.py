"""A front end of the whole band, and every frame that is near speech."""

import numpy as np

from arasid.frontend.mfcc import cepstra
from arasid.frontend.settings import FrontEnd
from arasid.util.arrays import Array

WIDEBAND = FrontEnd(
    band_pass=False, noise_reduction=False, style="kaldi", num_mel_bins=64, low_freq=40, high_freq=7600, num_ceps=0
)


def log_mel(samples: Array) -> Array:
    """Floored, so that digital silence and an empty top band look like ordinary quiet."""
    levels = cepstra(samples, WIDEBAND)
    return np.maximum(levels, np.maximum(levels.max(axis=0) - 17, levels.max() - 22))
