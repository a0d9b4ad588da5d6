"""What the built-in model learns from: groups of people who are heard through the same room, noise and device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from arasid.rooms.augmenter import Augmenter
from arasid.rooms.noise import add_noise, excerpt
from arasid.rooms.response import reverberate
from arasid.training.channels import Channel, narrow_band, random_codec, random_device
from arasid.training.voices import Voices
from arasid.util.arrays import RATE, Array, pick, seeded

BABBLERS = 60
FAR_SHARE = 0.65
CHANNEL_SHARES: dict[Callable[[np.random.Generator], Channel], float] = {
    lambda _: np.asarray: 0.87,
    lambda _: narrow_band: 0.09,
    random_device: 0.035,
    random_codec: 0.005,  # they take ten times as long as all the rest
}


@dataclass(frozen=True)
class Studio:
    """The training speakers, and random homes to hear them in."""

    voices: Voices
    augmenter: Augmenter

    @staticmethod
    def draw(voices: Voices, seed: str, rooms: int, noises: Sequence[Array]) -> "Studio":
        rng = seeded(seed)
        return Studio(voices, Augmenter.draw(rng, rooms, voices.samples(rng, BABBLERS, 8 * RATE), noises))

    def hear(self, speech: Sequence[Array], rng: np.random.Generator, hardness: float = 1) -> list[Array]:
        """Each of `speech` (samples,) in the same random home: close by or across a room, in loud noise or none."""
        far, homes = rng.random() < hardness * FAR_SHARE, self.augmenter
        room, noise = pick(rng, homes.rooms if far else homes.microphones), pick(rng, homes.noises)
        snr_db = (rng.uniform(4, 32) if far else rng.uniform(12, 55)) + 15 * (1 - hardness)
        channel = list(CHANNEL_SHARES)[rng.choice(len(CHANNEL_SHARES), p=list(CHANNEL_SHARES.values()))](rng)
        noisy = (add_noise(reverberate(own, room), excerpt(noise, rng, len(own)), snr_db) for own in speech)
        return [channel(own)[: len(own)] for own in noisy]  # a codec fills its last frame
