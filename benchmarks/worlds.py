"""The people, rooms and noises from which households.py, guests.py and talks.py build their sets.

No audio passes through arasid's own code here, so a set stays the same whatever changes in the program that it judges.
The order of the random draws is part of each set.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import soundfile
from scipy.signal import oaconvolve, resample_poly

RATE = 16_000
CONDITIONS = ("close", "far", "noisy")
ENROLMENT_PEAK, MOST_PEOPLE, MOST_SECONDS = 0.7, 24, 60
READERS = "LibriSpeech/dev-clean"
SPEECH = {"readers": READERS, "actors": "voices/crema-d", "children": "voices/children", "german": "emodb"}


def subfolders(folder):
    return sorted(folder.glob("*/"))


def sound_files(folder):
    return sorted(path for suffix in ("flac", "ogg", "opus", "wav") for path in folder.glob(f"*.{suffix}"))


def load(*paths):
    """The files' first channels at 16 kHz, end to end."""
    tracks = (soundfile.read(path, always_2d=True) for path in paths)
    return np.concatenate([resample_poly(samples[:, 0], RATE, rate) for samples, rate in tracks])


def save(path, samples, peak=ENROLMENT_PEAK):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples * peak / np.abs(samples).max(), RATE, "PCM_16")


def longest_first(sessions):
    """Each list of files as one signal."""
    return sorted((load(*files) for files in sessions), key=len, reverse=True)


@dataclass(frozen=True)
class Talker:
    enrolment: np.ndarray
    test: np.ndarray


def _sessions(folder):
    """Each person's files, session by session. EmoDB has no folders: its texts a01... and b01... are two sessions."""
    if people := subfolders(folder):
        return {person.name: [sound_files(session) for session in subfolders(person)] for person in people}
    takes = sound_files(folder)
    groups = sorted({take.name[:3] for take in takes})
    return {
        actor: [[take for take in takes if take.name[:3] == group] for group in groups if group[:2] == actor]
        for actor in sorted({group[:2] for group in groups})
    }


@lru_cache(maxsize=1)
def talkers(folder):
    """Those with several sessions. The longest enrols, and the others are the test."""
    eligible = [(name, sessions) for name, sessions in _sessions(folder).items() if len(sessions) > 1]
    found, most = {}, MOST_SECONDS * RATE
    for name, sessions in eligible[:MOST_PEOPLE]:
        longest, *others = longest_first(sessions)
        found[name] = Talker(longest[:most], np.concatenate(others)[:most])
    return found


def _impulse_response(path):
    """Three seconds, from a millisecond before the direct sound."""
    samples = load(path)
    start = max(0, np.flatnonzero(np.abs(samples) > np.abs(samples).max() / 5)[0] - RATE // 1000)
    return samples[start : start + 3 * RATE]


class Acoustics:
    """The evaluation rooms, each with one or more measured positions, and the evaluation noises."""

    def __init__(self, corpus):
        self.rooms = [list(map(_impulse_response, sound_files(room))) for room in subfolders(corpus / "rooms/far")]
        self.noises = list(map(load, sound_files(corpus / "noise/test")))
        self.rng = np.random.default_rng(0)

    def _choose(self, options, number):
        return options[self.rng.integers(len(options)) if number is None else number % len(options)]

    def reverberate(self, samples, room, position=None):
        """From a random position, unless one is given."""
        return oaconvolve(samples, self._choose(self._choose(self.rooms, room), position))[: len(samples)]

    def add_noise(self, samples, snr_db, noise=None):
        """A random stretch of a random noise, unless one is given."""
        loop = self._choose(self.noises, noise)
        stretch = loop.take(self.rng.integers(len(loop)) + np.arange(len(samples)), mode="wrap")
        return samples + stretch * samples.std() / stretch.std() * 10 ** (-snr_db / 20)

    def far_and_noisy(self, reverberant):
        """With noise 25 dB down, and 5 to 15 dB down."""
        return self.add_noise(reverberant, 25), self.add_noise(reverberant, self.rng.uniform(5, 15))

    def random_peak(self):
        """From 26 to 6 dB below full scale."""
        return 10 ** self.rng.uniform(-1.3, -0.3)
