"""ARASID 3.1's overlapped-speech detector: a small network that tells one voice at a time from several."""

from dataclasses import dataclass

import numpy as np

from arasid.frontend.pipeline import extract
from arasid.frontend.settings import FrontEnd
from arasid.models.network import Network
from arasid.storage.names import stored
from arasid.util.arrays import RATE, Array, pieces

# Long frames and narrow filters resolve the harmonics, which is where a second voice shows.
HARMONICS = FrontEnd(
    sample_frequency=8000,
    band_pass=False,
    noise_reduction=False,
    energy_gate=False,
    ltsd=False,
    style="kaldi",
    frame_length=48,
    frame_shift=20,
    num_mel_bins=80,
    low_freq=70,
    high_freq=3400,
    num_ceps=0,
)
THRESHOLD_SECONDS = (1.0, 2.0, 5.0)


def overlap_features(samples: Array) -> Array:
    """Log-mel frames (frames, 80) of samples (samples,), repeated up to half a second."""
    return extract(np.resize(samples, max(len(samples), RATE // 2)), HARMONICS).static


def network_input(clips: Array) -> Array:
    """Each filter about its own mean, and floored so that digital silence looks like any other pause."""
    clips = clips.astype(np.float32)
    clips = np.maximum(clips, clips.max(axis=1, keepdims=True) - 12)
    return 0.4 * (clips - clips.mean(axis=1, keepdims=True))


def overlap_logit(network: Network, features: Array) -> float:
    """Pieces of about two seconds, as in training, each get a say."""
    outputs = np.vstack([network(network_input(piece[None])) for piece in pieces(features, 100)])
    return float(np.mean(outputs[:, 1] - outputs[:, 0]))


@stored("overlap-detector", "network thresholds")
@dataclass(frozen=True)
class OverlapDetector:
    network: Network
    thresholds: tuple[float, ...]
    """One for each of `THRESHOLD_SECONDS`: short segments need more evidence."""

    def excess(self, samples: Array) -> float:
        """Above zero where most of the segment holds several voices at once."""
        threshold = np.interp(len(samples) / RATE, THRESHOLD_SECONDS, self.thresholds)
        return overlap_logit(self.network, overlap_features(samples)) - float(threshold)
