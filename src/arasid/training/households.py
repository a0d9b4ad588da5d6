"""Simulated households whose members and guests are recorded alike, as real ones' are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arasid.rooms.augmenter import Augmenter
from arasid.rooms.noise import add_noise, excerpt
from arasid.rooms.response import reverberate
from arasid.training.channels import Channel, narrow_band, random_codec, random_device, random_microphone
from arasid.util.arrays import RATE, Array, pick

PLACES = ("close", "far", "noisy")
ENROLMENT_SECONDS = (6, 12, 20, 30, 40, 40, 60, 60)
WINDOW_SECONDS = (0.8, 1, 1.5, 1.5, 2, 3, 5, 5, 5, 5, 8, 20)
MEASURED_SHARE = 0.7


@dataclass(frozen=True)
class Sharing:
    """What everyone shares besides their corpus, and on which side."""

    channel: Callable[[np.random.Generator], Channel] = lambda _: np.asarray
    enrolment: bool = True
    test: bool = True
    room: bool = False
    """Enrolment is across the room that the tests are in, with its noise."""


SHARINGS = {
    "corpus": Sharing(),
    "room": Sharing(room=True),
    "band": Sharing(lambda _: narrow_band),
    "test-band": Sharing(lambda _: narrow_band, enrolment=False),
    "codec": Sharing(random_codec),
    "device-room": Sharing(random_device, room=True),
    "test-device": Sharing(random_device, enrolment=False),
    "enrolment-microphone": Sharing(random_microphone, test=False),
}


class SimulatedHousehold:
    """One draw of a `Sharing`. `rooms` are measured impulse responses, of which there may be none."""

    def __init__(
        self, sharing: Sharing, augmenter: Augmenter, rooms: Sequence[Array], rng: np.random.Generator
    ) -> None:
        self._sharing, self._augmenter, self._rooms, self._rng = sharing, augmenter, rooms, rng
        self._channel, self._room, self._noise = sharing.channel(rng), self._any_room(), pick(rng, augmenter.noises)

    def _any_room(self) -> Array:
        measured = self._rooms and self._rng.random() < MEASURED_SHARE
        return pick(self._rng, self._rooms if measured else self._augmenter.rooms)

    def _across_room(self, samples: Array, snr_db: float) -> Array:
        own = self._sharing.room
        room, noise = (self._room, self._noise) if own else (self._any_room(), pick(self._rng, self._augmenter.noises))
        return add_noise(reverberate(samples, room), excerpt(noise, self._rng, len(samples)), snr_db)

    def _excerpt(self, speech: Array, seconds: Sequence[float]) -> Array:
        return excerpt(speech, self._rng, min(len(speech), round(pick(self._rng, seconds) * RATE)))

    def enrolment(self, speech: Array) -> Array:
        """A part of `speech` (samples,), as this household records an enrolment."""
        samples = self._excerpt(speech, ENROLMENT_SECONDS)
        if self._sharing.room:
            samples = self._across_room(samples, self._rng.uniform(15, 28))
        return self._channel(samples) if self._sharing.enrolment else samples

    def windows(self, speech: Array, count: int) -> Iterator[tuple[str, Array]]:
        """Each window's place and samples. In a shared room, `close` is its quietest hour."""
        for number in range(count):
            place, samples = PLACES[number % len(PLACES)], self._excerpt(speech, WINDOW_SECONDS)
            if place != "close" or self._sharing.room:
                snr_db = {"close": (25, 35), "far": (17, 30), "noisy": (4, 16)}[place]
                samples = self._across_room(samples, self._rng.uniform(*snr_db))
            yield place, self._channel(samples) if self._sharing.test else samples
