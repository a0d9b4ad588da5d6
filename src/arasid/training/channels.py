"""What a household's recordings may all pass through, and which makes its guests sound like its members."""

import io
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import soundfile

from arasid.audio.files import resample
from arasid.frontend.cleaning import reduce_noise
from arasid.frontend.settings import FrontEnd
from arasid.rooms.response import reverberate
from arasid.rooms.statistical import through_microphone
from arasid.util.arrays import RATE, Array, moving_mean

Channel: TypeAlias = Callable[[Array], Array]
"""Takes and gives samples at the package's rate."""

TELEPHONE_RATE = 8000
GAIN_HOP = RATE // 50


def narrow_band(samples: Array) -> Array:
    """Samples (samples,) that have been through 8 kHz."""
    return resample(resample(samples, RATE, TELEPHONE_RATE), TELEPHONE_RATE, RATE)


def random_microphone(rng: np.random.Generator) -> Channel:
    """A strongly coloured one."""
    return partial(reverberate, response=through_microphone(np.eye(1, 512, 256, dtype=np.float32)[0], rng, 6))


def _coded(samples: Array, rate: int, **encoding: object) -> Array:
    file = io.BytesIO()
    soundfile.write(file, resample(0.8 * samples / np.abs(samples).max(), RATE, rate), rate, **encoding)
    file.seek(0)
    return resample(soundfile.read(file, dtype="float32")[0], rate, RATE)


def random_codec(rng: np.random.Generator) -> Channel:
    """A mobile telephone's GSM, or Opus at about 11 kbit/s."""
    if rng.random() < 0.4:
        return partial(_coded, rate=TELEPHONE_RATE, format="WAV", subtype="GSM610")
    return partial(_coded, rate=RATE, format="OGG", subtype="OPUS", compression_level=0.98)


def gain_control(samples: Array, strength: float) -> Array:
    """Evens out the level over a third of a second: fully at a `strength` of 1, and by at most 30 dB."""
    power = np.square(np.resize(samples, (-(-len(samples) // GAIN_HOP), GAIN_HOP))).mean(axis=1)
    power = moving_mean(power, 8)
    gains = np.maximum(power / power.max(), 1e-3) ** (-strength / 2)
    return samples * np.interp(np.arange(len(samples)) / GAIN_HOP - 0.5, np.arange(len(gains)), gains).astype("f4")


def random_device(rng: np.random.Generator) -> Channel:
    """A speakerphone: its microphone, noise suppression and automatic gain control."""
    microphone, strength = random_microphone(rng), rng.uniform(0.4, 0.9)
    suppression = FrontEnd(noise_reduction_db=rng.uniform(12, 30))
    return lambda samples: gain_control(reduce_noise(microphone(samples), suppression), strength)
