"""The people, rooms and noises from which the sets are built. A condition is people who are recorded alike.

No audio passes through arasid's own code here, so a set stays the same whatever changes in the program that it judges.
The order of the random draws is part of each set.
"""

import sys
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import soundfile
from scipy.signal import oaconvolve, resample_poly

RATE = 16_000
COPIES = ("close", "far", "noisy")  # of each test window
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
    texts = sorted({take.name[:3] for take in takes})
    return {
        actor: [[take for take in takes if take.name[:3] == text] for text in texts if text[:2] == actor]
        for actor in sorted({text[:2] for text in texts})
    }


@lru_cache(maxsize=1)
def talkers(folder, test_seconds=MOST_SECONDS):
    """Those with several sessions. The longest enrols, and the others are the test."""
    eligible = [(name, sessions) for name, sessions in _sessions(folder).items() if len(sessions) > 1]
    found = {}
    for name, sessions in eligible[:MOST_PEOPLE]:
        longest, *others = longest_first(sessions)
        found[name] = Talker(longest[: MOST_SECONDS * RATE], np.concatenate(others)[: test_seconds * RATE])
    return found


def _impulse_response(path):
    """Three seconds, from a millisecond before the direct sound."""
    samples = load(path)
    start = max(0, np.flatnonzero(np.abs(samples) > np.abs(samples).max() / 5)[0] - RATE // 1000)
    return samples[start : start + 3 * RATE]


def looped(samples, start, count):
    return samples.take(start + np.arange(count), mode="wrap")


class Acoustics:
    """The evaluation rooms, each with one or more measured positions, and the evaluation noises.

    `seat` and `noise` draw at once, and give a function of samples that does the slow work, if it is ever wanted.
    """

    def __init__(self, corpus):
        self.rooms = [list(map(_impulse_response, sound_files(room))) for room in subfolders(corpus / "rooms/far")]
        self.noises = list(map(load, sound_files(corpus / "noise/test")))
        self.rng = np.random.default_rng(0)

    def _choose(self, options, number):
        return options[self.rng.integers(len(options)) if number is None else number % len(options)]

    def room_with_seats(self, number):
        """The number of a room that was measured at several positions."""
        return self._choose([own for own, positions in enumerate(self.rooms) if len(positions) > 1], number)

    def seat(self, room, position=None):
        """A random position, unless one is given."""
        response = self._choose(self._choose(self.rooms, room), position)
        return lambda samples: oaconvolve(samples, response)[: len(samples)]

    def noise(self, snr_db, noise=None):
        """A random excerpt of a random noise, unless one is given."""
        loop = self._choose(self.noises, noise)
        start = self.rng.integers(len(loop))

        def added(samples):
            excerpt = looped(loop, start, len(samples))
            return samples + excerpt * samples.std() / excerpt.std() * 10 ** (-snr_db / 20)

        return added

    def far_and_noisy(self):
        """Noise 25 dB down, and 5 to 15 dB down."""
        return self.noise(25), self.noise(self.rng.uniform(5, 15))

    def reverberate(self, samples, room, position=None):
        return self.seat(room, position)(samples)

    def add_noise(self, samples, snr_db, noise=None):
        return self.noise(snr_db, noise)(samples)

    def random_peak(self):
        """From 26 to 6 dB below full scale."""
        return 10 ** self.rng.uniform(-1.3, -0.3)


def build_set(corpus, folder, conditions, draw, only=None, cases=None):
    """Writes `only` those conditions and those of their cases, or all.

    `draw(corpus, condition, acoustics)` yields each case's name, and a function that writes it to a folder. Cases that
    come before a wanted one are drawn too, so that a part of a set is the same as in the whole.
    """
    acoustics, conditions, wanted = Acoustics(corpus), list(conditions), only or conditions
    for condition in conditions[: max(map(conditions.index, wanted)) + 1]:
        missing = set(cases or ())
        for case, write in draw(corpus, condition, acoustics):
            if condition in wanted and (not cases or case in cases):
                write(folder / condition / str(case))
                missing.discard(case)
        if missing and condition in wanted:
            sys.exit(f"{condition} has no case {min(missing)}; they are numbered from 0")
