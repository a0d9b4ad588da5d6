"""Whether two recordings hold the very same sound, however they were cut, scaled or compressed."""

import numpy as np

from arasid.audio.files import resample
from arasid.audio.filters import butterworth_band, convolve
from arasid.util.arrays import RATE, Array, pieces

BAND_HZ = 100, 1000  # where codecs keep the waveform best
COMPARED_RATE = RATE // 2  # far above the band, so that a cut between two samples hardly matters
PROBES, PROBE_S = 12, 2
SAME_WAVEFORM = 0.9  # a correlation. Saying the same words again gives half of it at most


def shares_audio(samples: Array, other: Array) -> bool:
    """Whether any of a few loud excerpts from all over `samples` is also in `other`. Both are shaped (samples,)."""
    band = butterworth_band(*BAND_HZ, COMPARED_RATE)
    samples, other = (convolve(resample(own, RATE, COMPARED_RATE), band) for own in (samples, other))
    if (size := min(PROBE_S * COMPARED_RATE, len(samples), len(other))) < COMPARED_RATE:
        return False
    energies = _running_energies(other, size)
    energies += 1e-4 * energies.max()  # silence matches nothing
    for part in pieces(samples, max(2 * size, len(samples) // PROBES)):
        probe = part[_running_energies(part, size).argmax() :][:size]
        products = convolve(other, probe[::-1], size - 1)[: len(energies)]
        if np.any(products**2 > SAME_WAVEFORM**2 * energies * (probe @ probe)):
            return True
    return False


def _running_energies(samples: Array, size: int) -> Array:
    """Of each run of `size` samples, shaped (samples - size + 1,)."""
    total = np.r_[0, np.cumsum(np.square(samples, dtype=np.float64))]
    return total[size:] - total[:-size]
