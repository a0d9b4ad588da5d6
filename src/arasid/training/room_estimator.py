"""Speech in rooms of known reverberation time, for the blind estimator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.errors import require
from arasid.rooms.augmenter import Augmenter, random_response
from arasid.rooms.blind import room_features
from arasid.rooms.noise import add_noise, excerpt
from arasid.rooms.response import measure_rt60, reverberate
from arasid.util.arrays import RATE, Array, pick

DRY_SHARE = 0.15
EXAMPLES_A_ROOM = 4


@dataclass(frozen=True)
class EstimatorSettings:
    num_examples: int = 6000
    """At most; a small corpus gives one for each two seconds of its speech."""
    noisy_share: float = 0.7
    lowest_snr: float = 3

    def __post_init__(self) -> None:
        require(100 <= self.num_examples <= 50_000, "num-examples must be 100 to 50000")
        require(0 <= self.noisy_share <= 1, "noisy-share must be 0 to 1")
        require(self.lowest_snr <= 40, "lowest-snr must be at most 40")


def examples(
    voices: Sequence[Array],
    augmenter: Augmenter,
    rng: np.random.Generator,
    count: int,
    settings: EstimatorSettings,
    given_rooms: Sequence[tuple[float, Array]],
) -> tuple[Array, Array]:
    """Features and their RT60s. A quarter use `given_rooms`, if any; the rest are dry or in random rooms."""
    features, rt60s = [], []
    for number in range(count):
        if number % EXAMPLES_A_ROOM == 0:
            kind = rng.random()
            if kind < DRY_SHARE:
                rt60, response = 0.0, np.ones(1)
            elif kind > 0.75 and given_rooms:
                rt60, response = pick(rng, given_rooms)
            else:
                response = random_response(rng, rng.uniform(0.5, 1.52) ** 2)  # 0.25-2.3 s, the short ones oftener
                rt60 = measure_rt60(response, RATE)
        dry = excerpt(pick(rng, voices), rng, round(rng.uniform(1.8, 6) * RATE))
        heard = reverberate(augmenter.through(dry, rng, far=False), response)
        if rng.random() < settings.noisy_share:
            heard = add_noise(heard, augmenter.noise(rng, len(heard)), rng.uniform(settings.lowest_snr, 40))
        features.append(room_features(heard))
        rt60s.append(rt60)
    return np.stack(features), np.array(rt60s)
