"""The built-in system: a GMM supervector and a small network's embedding, each compared dry and in rooms."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from arasid.arrays import RATE, Array, pick, pieces, seeded, unit_length
from arasid.errors import require
from arasid.frontend.quality import without_long_pauses
from arasid.frontend.wideband import gmm_frames, log_mel, network_frames
from arasid.models.comparison import Comparer
from arasid.models.gmm import Gmm
from arasid.models.network import Network
from arasid.rooms.banks import Bank
from arasid.rooms.noise import add_noise, excerpt, machine_noise
from arasid.rooms.response import convolve
from arasid.rooms.statistical import statistical_response
from arasid.systems.base import Scorer, System, Voice

PIECE = 5 * RATE  # what the models were trained on, so longer speech is heard in such pieces
SHORTEST = RATE // 10
BANK_RT60S, BANK_DRRS_DB = (0.3, 0.5, 0.75, 1.0), (2, -4, -10)
BANK_SNRS_DB = (25, 10, 17, 7, 30, 13)
VERSIONS = 3
KINDS = ("supervector", "network")


@cache
def _home_bank() -> tuple[list[list[Array]], list[Array]]:
    """A few versions of each kind of room, and noises. Pieces take them in turn, which averages out their colouring."""
    rng = seeded("home bank")
    rooms = [
        [statistical_response(rng, rt60, drr) for _ in range(VERSIONS)]
        for drr, rt60 in product(BANK_DRRS_DB, BANK_RT60S)
    ]
    return rooms, [machine_noise(rng, 6 * RATE) for _ in range(17)]


def home_copies(parts: Sequence[Array]) -> list[list[Array]]:
    """The pieces as they are, then in each of twelve noisy, home-like rooms."""
    (rooms, noises), rng, copies = _home_bank(), seeded("home copies"), [list(parts)]
    for number, versions in enumerate(rooms):
        wet = (convolve(part, versions[n % VERSIONS]) for n, part in enumerate(parts))
        snr_db = BANK_SNRS_DB[number % len(BANK_SNRS_DB)]
        copies.append([add_noise(x, excerpt(pick(rng, noises), rng, len(x)), snr_db) for x in wet])
    return copies


def speech_pieces(samples: Array) -> list[Array]:
    speech = np.concatenate([without_long_pauses(part) for part in pieces(samples, 30 * RATE)])
    return [part for part in pieces(speech, PIECE) if len(part) >= SHORTEST]


def supervector(ubm: Gmm, parts: Sequence[Array]) -> Array:
    """Each Gaussian's mean shift, weighted by the square root of its evidence, from pieces of log-mel frames."""
    counts, first = np.zeros(len(ubm.means), np.float32), np.zeros(ubm.means.shape, np.float32)
    for levels in parts:
        frames = gmm_frames(levels)
        posteriors = ubm.posteriors(frames)
        counts += posteriors.sum(axis=0)
        first += posteriors.T @ frames
    centred = (first - counts[:, None] * ubm.means) / ubm.deviations
    return unit_length((centred / np.sqrt(counts + 2)[:, None]).astype(np.float32).ravel())


def embedding(network: Network, parts: Sequence[Array]) -> Array:
    return unit_length(np.mean([network(network_frames(levels)[None])[0] for levels in parts], axis=0))


class BuiltinSystem(System, frozen=True):
    ubm: Gmm
    network: Network
    comparers: tuple[Comparer, Comparer]
    """One for each of `KINDS`."""

    @property
    def part_names(self) -> tuple[str, ...]:
        return tuple(f"{kind}-{where}" for kind in KINDS for where in ("dry", "rooms"))

    def _vectors(self, parts: Sequence[Array]) -> tuple[Array, Array]:
        levels = [log_mel(part) for part in parts]
        return supervector(self.ubm, levels), embedding(self.network, levels)

    def enroll(self, recordings: Sequence[Array], bank: Bank) -> Voice:
        """The system's own home-like rooms take the place of a bank."""
        parts = [part for recording in recordings for part in speech_pieces(recording)]
        require(parts, "there is no speech to enrol from")
        voice, heard = {}, zip(*map(self._vectors, home_copies(parts)), strict=True)
        for kind, comparer, copies in zip(KINDS, self.comparers, heard, strict=True):
            voice[kind] = comparer.project(np.stack([copies[0], np.mean(copies, axis=0)]))
            voice[f"{kind} cohort"] = comparer.cohort_statistics(voice[kind])
        return voice

    def scorer(self, voices: Sequence[Voice]) -> Scorer:
        enrolled = [[np.stack([voice[key] for voice in voices]) for key in (kind, f"{kind} cohort")] for kind in KINDS]

        def score(samples: Array) -> Array | None:
            if not (parts := speech_pieces(samples)):
                return None
            each = zip(self.comparers, enrolled, self._vectors(parts), strict=True)
            return np.hstack(
                [comparer.score(vectors, statistics, test) for comparer, (vectors, statistics), test in each]
            )

        return score
