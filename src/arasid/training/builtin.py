"""Trains the built-in speaker network."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from arasid.embedders.pretrained import OwnEmbedder, network_input
from arasid.errors import require
from arasid.training.examples import Studio
from arasid.training.fitting import Schedule, fit, to_onnx
from arasid.training.speaker_network import BANDS, MarginLoss, SpeakerNetwork
from arasid.util.arrays import RATE, Array, seeded

GROUP = 4
EASY_STEPS = 200  # rooms and noise come in gradually, since a new network learns nothing from the hardest
CROP_SECONDS = (1.0, 1.25, 1.5, 1.5, 2.0, 2.0, 3.0)
HIDDEN_BANDS, LOWEST_TOP_BAND = 10, 68


@dataclass(frozen=True)
class NetworkSettings:
    maps: int = 16
    """Of the first convolution over time and frequency. The later ones have up to four times as many."""
    channels: int = 192
    num_steps: int = 8000
    batch_seconds: float = 128
    learning_rate: float = 0.005
    margin: float = 0.2
    speeds: tuple[float, ...] = (0.82, 0.88, 0.94, 1, 1.065, 1.135, 1.21)
    """A voice at another speed counts as another person."""
    num_rooms: int = 1000

    def __post_init__(self) -> None:
        require(1 <= self.maps <= 256 and 8 <= self.channels <= 2048, "maps must be 1 to 256, and channels 8 to 2048")
        require(min(self.num_steps, self.num_rooms) >= 1, "num-steps and num-rooms start at 1")
        require(self.learning_rate > 0 and 0 <= self.margin < 1, "need learning-rate > 0, and a margin from 0 to 1")
        require(24 <= self.batch_seconds <= 10_000, "batch-seconds must be 24 to 10000")
        require(self.speeds and all(0.5 <= speed <= 2 for speed in self.speeds), "each speed must be 0.5 to 2")


def draw_batch(studio: Studio, settings: NetworkSettings, step: int) -> tuple[Array, Array, Array]:
    """Log-mel frames (clips, time, bands), each clip's class, and the clip of that class in another home."""
    rng, hardness = seeded("speaker batch", step), min(1, step / EASY_STEPS)
    count, heard, classes = round(rng.choice(CROP_SECONDS) * RATE), list[Array](), list[int]()
    for _ in range(round(settings.batch_seconds * RATE / count / GROUP / 2)):
        group, speed = studio.voices.draw_group(rng, GROUP), int(rng.integers(len(settings.speeds)))
        for _ in range(2):
            speech = [studio.voices.say_with_pause(own, settings.speeds[speed], rng, count) for own in group]
            heard += studio.hear(speech, rng, hardness)
            classes += list(group * len(settings.speeds) + speed)
    clips = np.stack([network_input(samples) for samples in heard])
    for clip in clips:
        # Slow speeds leave the top of the band empty, which must not give them away.
        low, top = rng.integers(BANDS), rng.integers(LOWEST_TOP_BAND, 2 * BANDS - LOWEST_TOP_BAND)
        clip[:, low : low + rng.integers(HIDDEN_BANDS)] = clip[:, top:] = 0
    return clips, np.array(classes), np.arange(len(clips)).reshape(-1, 2, GROUP)[:, ::-1].flatten()


def fit_network(studio: Studio, settings: NetworkSettings, checkpoint: Path, threads: int = 1) -> OwnEmbedder:
    torch.manual_seed(0)
    network = SpeakerNetwork(settings.maps, settings.channels)
    loss = MarginLoss(len(studio.voices.speech) * len(settings.speeds), settings.margin)
    schedule = Schedule(settings.num_steps, settings.learning_rate, checkpoint, threads, cooling_share=0.7)
    fit(network, loss, partial(draw_batch, studio, settings), schedule)
    return OwnEmbedder("builtin", to_onnx(network, BANDS))
