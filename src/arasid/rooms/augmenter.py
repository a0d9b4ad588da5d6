"""Random homes to hear a voice in: a room, a microphone and some noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.audio.filters import convolve
from arasid.rooms.noise import excerpt, machine_noise
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import random_room
from arasid.rooms.statistical import statistical_response, through_microphone
from arasid.util.arrays import RATE, Array, pick

SHOEBOX_SHARE = 0.25


def random_response(rng: np.random.Generator, rt60: float) -> Array:
    """A room of either model, from near the microphone to far from it."""
    if rt60 >= 0.25 and rng.random() < SHOEBOX_SHARE:
        return random_room(rng, rt60, rng.uniform(0.7, 5))
    return statistical_response(rng, rt60, rng.uniform(-16, 7))


def babble(voices: Sequence[Array], rng: np.random.Generator, count: int) -> Array:
    """`count` samples of a crowd in a room."""
    talkers = [excerpt(voices[index], rng, count) for index in rng.integers(len(voices), size=rng.integers(6, 20))]
    crowd = np.sum([talker / max(talker.std(), 1e-6) for talker in talkers], axis=0)
    return convolve(crowd, statistical_response(rng, rng.uniform(0.4, 1.2), -10))


@dataclass(frozen=True)
class Augmenter:
    """Pools to draw from. Every response already holds a microphone's colouring."""

    rooms: Sequence[Array]
    microphones: Sequence[Array]
    noises: Sequence[Array]

    @staticmethod
    def draw(
        rng: np.random.Generator,
        size: int,
        voices: Sequence[Array],
        recorded_noises: Sequence[Array] = (),
    ) -> "Augmenter":
        """`size` rooms. Babble is mixed from `voices`."""

        def room() -> Array:
            return random_response(rng, float(np.exp(rng.uniform(np.log(0.2), np.log(1.4)))))

        def noise() -> Array:
            kind = rng.random()
            if kind < 0.2 and recorded_noises:
                return pick(rng, recorded_noises)
            return babble(voices, rng, 8 * RATE) if kind > 0.85 else machine_noise(rng, 8 * RATE)

        click = np.eye(1, 512, 256, dtype=np.float32)[0]
        return Augmenter(
            [through_microphone(np.pad(room(), (256, 0)), rng, 1.5) for _ in range(size)],
            [through_microphone(click, rng) for _ in range(size)],
            [noise() for _ in range(max(8, size // 3))],
        )

    def noise(self, rng: np.random.Generator, count: int) -> Array:
        """`count` samples of one of the noises."""
        return excerpt(pick(rng, self.noises), rng, count)

    def through(self, samples: Array, rng: np.random.Generator, *, far: bool) -> Array:
        """Samples (samples,) across a random room, or just through a random microphone."""
        pool = self.rooms if far else self.microphones
        return reverberate(samples, pick(rng, pool))
