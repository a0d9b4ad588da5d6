"""The front end in order: resample, band-pass, voice activity, noise gate, cepstra, deltas, CMN, warping."""

from dataclasses import dataclass

import numpy as np

from arasid.audio.files import resample
from arasid.frontend.cleaning import band_pass, reduce_noise
from arasid.frontend.mfcc import cepstra
from arasid.frontend.settings import FrontEnd
from arasid.frontend.vad import voiced_frames
from arasid.util.arrays import RATE, Array


@dataclass(frozen=True)
class Features:
    """What `feats.scp` and `vad.scp` hold for one utterance."""

    static: Array
    voiced: Array


def clean(samples: Array, settings: FrontEnd) -> tuple[Array, Array]:
    """The cleaned samples at the front end's rate, and which frames hold speech."""
    samples = band_pass(resample(samples.astype(np.float32, copy=False), RATE, settings.sample_frequency), settings)
    return reduce_noise(samples, settings), voiced_frames(samples, settings)


def extract(samples: Array, settings: FrontEnd) -> Features:
    """From samples (samples,) at the package's rate."""
    cleaned, voiced = clean(samples, settings)
    return Features(cepstra(cleaned, settings), voiced)


def deltas(frames: Array) -> Array:
    """HTK's regression over two frames each way, with the end frames repeated."""
    padded = np.concatenate([frames[:1], frames[:1], frames, frames[-1:], frames[-1:]])
    return 0.1 * (padded[3:-1] - padded[1:-3]) + 0.2 * (padded[4:] - padded[:-4])


def model_frames(features: Features, settings: FrontEnd) -> Array:
    """The speech frames with deltas, normalised. Deltas come first, while the frames are still neighbours."""
    orders = [features.static]
    for _ in range(settings.delta_order):
        orders.append(deltas(orders[-1]))
    frames = np.hstack(orders)
    frames = frames if features.voiced.all() else frames[features.voiced]
    if len(frames) == 0:
        return frames
    if settings.cmn:
        frames -= frames.mean(axis=0)
    if settings.warp:
        from arasid.frontend.warping import warp

        frames = warp(frames, settings.warp_window)
    return frames
