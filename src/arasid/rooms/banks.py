"""The artificial rooms in which each person is enrolled (ARASID 3.2). Copy 0 is always the recording itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Literal

import numpy as np

from arasid.audio.files import resample
from arasid.errors import require
from arasid.frontend.mfcc import cepstra
from arasid.frontend.pipeline import Features, clean, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import spectrum_blocks
from arasid.storage.names import stored
from arasid.util import fourier
from arasid.util.arrays import RATE, Array, seeded

MOST_COPIES = 1000


@stored(
    "bank", "kind wet_dry_mix decay_factor diffusion pre_delay high_cut_frequency high_frequency_damping rt60 distance"
)
@dataclass(frozen=True)
class Bank:
    """The defaults are the paper's 5 x 4 x 4 grid."""

    kind: Literal["none", "plate", "schroeder", "shoebox"] = "plate"
    wet_dry_mix: tuple[float, ...] = (0.2, 0.3, 0.4, 0.5, 0.6)
    decay_factor: tuple[float, ...] = (0.2, 0.4, 0.6, 0.8)
    diffusion: tuple[float, ...] = (0.2, 0.4, 0.6, 0.8)
    pre_delay: float = 0.0
    high_cut_frequency: float = 20_000.0
    high_frequency_damping: float = 0.0005
    rt60: tuple[float, ...] = (0.3, 0.5, 0.7, 1.0)
    distance: tuple[float, ...] = (1.0, 2.0, 4.0)

    def __post_init__(self) -> None:
        require(all(0 <= mix <= 1 for mix in self.wet_dry_mix), "each wet-dry-mix must be 0 to 1")
        require(all(distance > 0 for distance in self.distance), "each distance must be above 0")
        require(self.size <= MOST_COPIES, f"the bank has {self.size} copies; the limit is {MOST_COPIES}")

    @property
    def mixes(self) -> tuple[float, ...]:
        """A simulated room's response already holds its direct sound."""
        return (1.0,) if self.kind == "shoebox" else self.wet_dry_mix

    @property
    def size(self) -> int:
        mixes, times = len(self.wet_dry_mix), len(self.rt60)
        plates = len(self.decay_factor) * len(self.diffusion)
        copies = {"plate": mixes * plates, "schroeder": mixes * times, "shoebox": times * len(self.distance)}
        return 1 + copies.get(self.kind, 0)


NO_BANK = Bank(kind="none")


@cache
def wet_paths(bank: Bank, rate: int) -> list[Array]:
    """The bank's impulse responses, each starting at the time of the direct sound."""
    if bank.kind == "plate":
        from arasid.rooms.plate import Plate

        fixed = bank.pre_delay, bank.high_cut_frequency, bank.high_frequency_damping
        return [Plate(*varied, *fixed).response(rate) for varied in product(bank.decay_factor, bank.diffusion)]
    if bank.kind == "schroeder":
        from arasid.rooms.schroeder import schroeder_response

        return [schroeder_response(rt60, rate) for rt60 in bank.rt60]
    if bank.kind == "shoebox":
        from arasid.rooms.shoebox import random_room

        rooms = [random_room(seeded("bank", *pair), *pair) for pair in product(bank.rt60, bank.distance)]
        return [resample(room[np.argmax(np.abs(room) > 0.3) :], RATE, rate) for room in rooms]
    return []


@lru_cache(maxsize=8)
def _transfers(bank: Bank, rate: int, size: int) -> list[Array]:
    """In fours, which the FFT does at once for little more than the price of one."""
    rows = [np.pad(path[: size // 2], (0, size - len(path[: size // 2]))) for path in wet_paths(bank, rate)]
    return [fourier.rfft(np.array(rows[start : start + 4], np.float32)) for start in range(0, len(rows), 4)]


def _wet_signals(dry: Array, bank: Bank, rate: int) -> Iterator[Array]:
    """`dry` through each wet path. FFT sizes come from a short list, so that the paths' spectra are made once."""
    needed = max(4, len(dry) + min(len(dry), max(map(len, wet_paths(bank, rate)), default=0)))
    size = 1 << (needed - 1).bit_length()
    size = 3 * size // 4 if 3 * size // 4 >= needed else size
    spectrum = fourier.rfft(dry, size)
    for transfers in _transfers(bank, rate, size):
        yield from np.fft.irfft(transfers * spectrum, size)[:, : len(dry)]


def bank_frames(samples: Array, settings: FrontEnd, bank: Bank) -> Iterator[Array]:
    """The model frames of each copy in turn, all under the clean recording's voice-activity mask."""
    from arasid.rooms.mix_kernel import mixed_magnitudes

    dry, voiced = clean(samples, settings)
    dry_spectra, mixed = np.concatenate(list(spectrum_blocks(dry, settings))), np.empty_like(dry)
    yield model_frames(Features(cepstra(dry, settings, np.abs(dry_spectra)), voiced), settings)
    for wet in _wet_signals(dry, bank, settings.sample_frequency):
        change = wet - dry
        changes = np.concatenate(list(spectrum_blocks(change, settings)))
        # The STFT is linear, so every wet/dry mix of one response shares these two transforms.
        for mix in bank.mixes:
            np.add(np.multiply(change, mix, out=mixed), dry, out=mixed)
            static = cepstra(mixed, settings, mixed_magnitudes(dry_spectra, changes, mix))
            yield model_frames(Features(static, voiced), settings)


def bank_audio(samples: Array, bank: Bank) -> Iterator[Array]:
    """Each copy as samples, for systems that bring their own front end."""
    yield samples
    for wet in _wet_signals(samples, bank, RATE):
        yield from (samples + mix * (wet - samples) for mix in bank.mixes)
