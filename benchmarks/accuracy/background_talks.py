"""Conversations of background speakers, on which conversation/'s settings are chosen. Laid out as talks.py's sets are.

Each data directory becomes a condition. None of them, nor ROOMS or NOISE, may hold anything that evaluates.
"""

import argparse
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_closing
from scipy.signal import oaconvolve

from arasid.frontend.quality import without_long_pauses
from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.data.speakers import joined_audio, sessions_of, total_seconds
from arasid.rooms.noise import add_noise, excerpt, machine_noise
from arasid.rooms.statistical import colouring, statistical_response
from arasid.util.arrays import seeded
from benchmarks.common.conditions import RATE, Talker, load, sound_files
from benchmarks.common.frames import LONGEST_PAUSE, in_frames, speech_frames
from benchmarks.common.turns import at_level, dry_tracks, enrolments_of, laid_out, write_talk

STEADY_NOISES, LARGE_ROOMS = ("rain", "exercise"), ("aula", "stairwell", "tall_", "tile_", "booth")


class Kind(NamedTuple):
    people: int
    place: str
    """`seats` in a simulated room, `one seat` in a measured one, or `close` to the microphone."""
    meeting: bool = False
    """Unequal shares, turns from a word to 15 s, and lulls in which there are other sounds."""


KINDS = (
    Kind(1, "seats"),
    Kind(2, "seats"),
    Kind(3, "one seat"),
    Kind(5, "seats"),
    Kind(5, "seats"),
    Kind(5, "seats"),
    Kind(5, "one seat"),
    Kind(8, "seats"),
    Kind(4, "seats", meeting=True),
    Kind(4, "close", meeting=True),
    Kind(3, "close", meeting=True),
    Kind(1, "close", meeting=True),
)


def halves(data):
    """Each speaker's utterances to enrol from, and others to talk with: from other days, if there are any."""
    found = {}
    for name, own in by_speaker(read_data_dir(data)).items():
        first, *later = sessions_of(own)
        cut = len(first) if later else len(first) * 2 // 5
        parts = first[:cut], list(chain(first[cut:], *later))
        if total_seconds(parts[0]) > 25 and total_seconds(parts[1]) > 35:
            found[name] = parts
    return found


def speech_of(utterances, seconds, rng):
    shuffled = [utterances[row] for row in rng.permutation(len(utterances))]
    return without_long_pauses(joined_audio(shuffled, 1.5 * seconds))[: seconds * RATE]


def meeting_tracks(cast, rng):
    left = {name: own.test[: 70 * RATE // rank] / own.test.std() for rank, (name, own) in enumerate(cast.items(), 1)}
    turns, now = [], 10 * RATE
    while ready := [name for name in cast if len(left[name]) >= RATE]:
        shares = np.array([len(left[name]) for name in ready])
        name = rng.choice(ready, p=shares / shares.sum())
        words, left[name] = np.split(left[name], [round(np.clip(rng.lognormal(0.7, 1.1), 0.4, 15) * RATE)])
        turns.append((name, now, words))
        gap = rng.uniform(2, 10) if rng.random() < 0.25 else rng.uniform(-min(0.8, len(words) / RATE / 2), 1)
        now += len(words) + round(gap * RATE)
    return laid_out(turns, cast, now + 2 * RATE)


def stray_sound(rng, recordings):
    """A breath, a knock or rustle, or a piece of a recording; of unit deviation."""
    kind, size = rng.choice(["breath", "knock", "recording"], p=[0.4, 0.35, 0.25]), round(rng.uniform(0.3, 1.5) * RATE)
    if kind == "recording":
        sound = excerpt(recordings[rng.integers(len(recordings))], rng, 2 * size) * np.hanning(2 * size) ** 0.3
    else:
        slope = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 60) ** -rng.uniform(0, 1.2)
        sound = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * slope * colouring(rng, 9, size), size)
        taps = oaconvolve(rng.random(size) < rng.uniform(1, 12) / RATE, np.exp(-np.arange(size) / rng.uniform(80, 900)))
        sound *= np.hanning(size) if kind == "breath" else taps[:size] + 0.02
    return sound / (sound.std() + 1e-9)


def stray_track(rng, length, recordings):
    track = np.zeros(length + 3 * RATE)
    for start in rng.integers(length, size=length // RATE // 3):
        sound = stray_sound(rng, recordings)
        track[start : start + len(sound)] += sound * 10 ** (rng.uniform(-35, -6) / 20)
    return track[:length]


def audible_speech(dry):
    """As talks.py's truth, less the talker's own noise: in a quiet take of CREMA-D that is only 15 dB down."""
    power = np.mean(in_frames(dry) ** 2, axis=1)
    audible = power > 4 * np.quantile(power[power.nonzero()], 0.1)
    return speech_frames(dry) & binary_closing(audible, np.ones(LONGEST_PAUSE))


def heard_in(kind, tracks, rng, rooms):
    rt60, shared, mixture = rng.uniform(0.3, 1.05), rooms[rng.integers(len(rooms))], 0
    for dry in tracks:
        response = {"close": np.ones(1), "one seat": shared[np.abs(shared).argmax() :][: 2 * RATE]}.get(kind.place)
        if response is None:
            response = statistical_response(rng, rt60, rng.uniform(-8, 4))
        heard = oaconvolve(dry, response)[: len(dry)]
        mixture = mixture + at_level(heard, dry, rng.uniform(-4, 4))
    return mixture


def build(folder, data, rooms, noises):
    people = halves(data)
    steady = [own for name, own in noises.items() if name.startswith(STEADY_NOISES)]
    others = [own for name, own in noises.items() if not name.startswith(STEADY_NOISES)]
    for number, kind in enumerate(KINDS):
        rng = seeded(data.name, number)
        # Neighbours in a corpus's numbering tend to be of an age.
        near = np.roll(list(people), rng.integers(len(people)))[:20]
        cast = {
            str(name): Talker(speech_of(people[name][0], 40, rng), speech_of(people[name][1], 70, rng))
            for name in rng.permutation(near)[: kind.people]
        }
        if kind.meeting:
            tracks = meeting_tracks(cast, rng)
        else:
            tracks = dry_tracks(cast, rng) if kind.people > 1 else {name: own.test for name, own in cast.items()}
        sources = list(tracks.values())
        sources += [stray_track(rng, len(sources[0]), others)] if kind.meeting else []
        mixture = heard_in(kind, sources, rng, rooms)
        loop = machine_noise(rng, 30 * RATE) if number % 3 else steady[rng.integers(len(steady))]
        noise = excerpt(loop, rng, len(mixture))
        audio = add_noise(mixture, noise, rng.uniform(30, 50) if kind.place == "close" else rng.uniform(15, 24))
        truth = {name: audible_speech(dry) for name, dry in tracks.items()}
        members = enrolments_of(cast, max(1, round(0.55 * kind.people)))
        write_talk(folder / data.name / f"{number:02}", audio, truth, members)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("set", "rooms", "noise"):
        parser.add_argument(name, type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    arguments = parser.parse_args()
    paths = sorted(arguments.rooms.glob("*/*.flac"))
    rooms = [load(path) for path in paths if not any(word in path.name for word in LARGE_ROOMS)]
    noises = {path.name: load(path) for path in sound_files(arguments.noise)}
    for data in arguments.data:
        build(arguments.set, data, rooms, noises)


if __name__ == "__main__":
    main()
