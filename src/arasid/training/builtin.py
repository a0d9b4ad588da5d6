"""Training examples for the built-in system, and its network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arasid.arrays import RATE, Array, seeded
from arasid.audio.files import resample
from arasid.embedders.wideband import WidebandEmbedder
from arasid.errors import require
from arasid.frontend.wideband import log_mel, network_frames
from arasid.models.network import Network
from arasid.models.network_training import MarginSoftmax, Trainer
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.noise import excerpt
from arasid.training.channels import narrow_band

NARROW_BAND_SHARE = 0.03
EMBEDDING_SIZE = 192
BATCH = 128


@dataclass(frozen=True)
class ExampleSettings:
    speeds: tuple[float, ...] = (0.87, 0.935, 1, 1.07, 1.14)
    """A voice at another speed counts as another person."""
    density: float = 5.0
    """Examples of each speaker at each speed, over the square root of that speaker's seconds."""

    def __post_init__(self) -> None:
        require(all(0.5 <= speed <= 2 for speed in self.speeds), "each speed must be 0.5 to 2")
        require(0 < self.density <= 100, "density must be above 0 and at most 100")


@dataclass(frozen=True)
class NetworkSettings:
    channels: int = 256
    num_epochs: float = 16
    learning_rate: float = 0.008
    margin: float = 0.2

    def __post_init__(self) -> None:
        require(8 <= self.channels <= 2048, "channels must be 8 to 2048")
        require(self.num_epochs > 0 and self.learning_rate > 0, "num-epochs and learning-rate must be above 0")


def examples(
    voice: Array, augmenter: Augmenter, rng: np.random.Generator, settings: ExampleSettings
) -> Iterator[tuple[int, Array]]:
    """Five-second pieces of log-mel frames in random homes, each with the number of its speed."""
    for number, speed in enumerate(settings.speeds):
        changed = resample(voice, round(RATE * speed), RATE)
        for _ in range(max(2, round(settings.density * (len(voice) / RATE) ** 0.5))):
            heard = augmenter.hear_anywhere(excerpt(changed, rng, WidebandEmbedder.piece), rng)
            if rng.random() < NARROW_BAND_SHARE:
                heard = narrow_band(heard)
            yield number, log_mel(heard).astype(np.float16)


def fit_network(shards: Sequence[Array], labels: Sequence[Array], settings: NetworkSettings) -> Network:
    """Learns to tell the training voices apart from short crops, with a band of filters hidden in each."""
    rng, width = seeded("network"), settings.channels
    starts, classes = np.cumsum([0, *map(len, shards)]), np.unique(np.concatenate(labels), return_inverse=True)[1]
    _, frames, filters = shards[0].shape

    def batch() -> tuple[Array, Array]:
        rows, length = rng.integers(len(classes), size=BATCH), int(rng.integers(100, 200))
        places = zip(
            np.searchsorted(starts, rows, "right") - 1, rows, rng.integers(frames - length, size=BATCH), strict=True
        )
        crops = network_frames(
            np.stack([shards[shard][row - starts[shard], at : at + length] for shard, row, at in places])
        )
        for crop, low, span in zip(crops, rng.integers(filters, size=BATCH), rng.integers(9, size=BATCH), strict=True):
            crop[:, low : low + span] = 0
        return crops, classes[rows]

    shape = ((5, 2, 3 * width // 4), (3, 2, width), (3, 1, width), (1, 1, 2 * width))
    loss = MarginSoftmax(classes.max() + 1, EMBEDDING_SIZE, settings.margin, 24, rng)
    steps = max(30, round(settings.num_epochs * len(classes) / BATCH))
    return Trainer(filters, shape, EMBEDDING_SIZE, loss, rng).fit(batch, steps, settings.learning_rate, 0.1)
