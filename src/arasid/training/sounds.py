"""Synthetic sounds of a home that are not speech, to go with the few that are recorded."""

from collections.abc import Sequence

import numpy as np

from arasid.audio.filters import convolve
from arasid.rooms.noise import machine_noise
from arasid.rooms.statistical import through_microphone
from arasid.training.voices import excerpt_at_speed
from arasid.util.arrays import RATE, Array, T, pick

SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16])  # semitones
PARTIALS = np.arange(1, 13)


def _tone(hertz: Array, strengths: Array) -> Array:
    """Harmonics of the given `strengths`, on a fundamental that has a value for each sample."""
    phase = (np.cumsum(hertz / RATE) % 1 * 2 * np.pi).astype(np.float32)
    audible = PARTIALS * hertz.max() < RATE / 2
    return strengths[audible] @ np.sin(PARTIALS[audible, None].astype(np.float32) * phase)


def _timbre(rng: np.random.Generator) -> Array:
    return rng.lognormal(0, 0.7, len(PARTIALS)) * PARTIALS ** -rng.uniform(0.3, 2.5)


def _instrument(rng: np.random.Generator, count: int, key_hz: float, beat: int) -> Array:
    """A line of plucked or held notes."""
    track, timbre, start = np.zeros(count), _timbre(rng), 0
    attack, decay, vibrato = 10 ** rng.uniform(-2.5, -0.8), 10 ** rng.uniform(-0.5, 1.2), rng.uniform(-0.02, 0.02)
    while start < count:
        length = int(beat * rng.choice([0.5, 1, 1, 2, 4]))
        time = np.arange(min(length + RATE // 20, count - start)) / RATE
        hertz = key_hz * 2 ** (rng.choice(SCALE) / 12) * (1 + max(vibrato, 0) * np.sin(35 * time))
        loudness = np.minimum(np.minimum(time / attack, 1), 20 * time[::-1]) * np.exp(-decay * time)
        track[start : start + len(time)] += _tone(hertz, timbre) * loudness * (rng.random() < 0.85)
        start += length
    return track / (track.std() + 1e-9)


def _knocks(rng: np.random.Generator, count: int, starts: Array) -> Array:
    """Bursts of coloured noise: drums, steps, dishes, doors."""
    onsets = np.zeros(count, np.float32)
    onsets[starts] = rng.uniform(0.3, 1, len(starts))
    loudness = convolve(onsets, np.exp(-np.arange(RATE // 2) / rng.uniform(60, 2000)))
    track = through_microphone(rng.standard_normal(count) * loudness, rng, 9)
    return track / (track.std() + 1e-9)


def music(rng: np.random.Generator, count: int) -> Array:
    key_hz, beat = rng.uniform(55, 110), int(rng.uniform(0.15, 0.6) * RATE)
    lines = [_instrument(rng, count, key_hz * 2 ** rng.integers(4), beat) for _ in range(rng.integers(1, 5))]
    drums = max(0, rng.uniform(-1, 1)) * _knocks(rng, count, np.arange(0, count, beat))
    return rng.uniform(0.3, 1, len(lines)) @ lines + drums


def alarm(rng: np.random.Generator, count: int) -> Array:
    """Beeps, a siren, or a motor that runs up and down."""
    cycles = np.arange(count) / RATE * 10 ** rng.uniform(-0.7, 0.8)
    hertz = 10 ** rng.uniform(1.9, 3.4) * (1 + max(0, rng.uniform(-0.3, 0.3)) * np.sin(2 * np.pi * cycles))
    return _tone(hertz, _timbre(rng)) * (cycles % 1 < rng.uniform(0.3, 1.3))


def clatter(rng: np.random.Generator, count: int) -> Array:
    return _knocks(rng, count, rng.integers(count, size=rng.integers(1, 30)))


def gusts(rng: np.random.Generator, count: int) -> Array:
    """Noise that comes and goes: breaths, rustling, a tap, an appliance."""
    levels = np.maximum(rng.normal(0, 1, rng.integers(3, 40)), 0.01)
    swell = np.interp(np.linspace(0, len(levels) - 1, count), np.arange(len(levels)), levels)
    return through_microphone(machine_noise(rng, count) * swell, rng, 8)


def replayed(rng: np.random.Generator, count: int, recording: Array) -> Array:
    """A piece of a recording at another speed, which makes one dog many."""
    return excerpt_at_speed(recording, 2 ** rng.uniform(-0.7, 0.5), rng, count)


def any_sound(rng: np.random.Generator, count: int, recordings: Sequence[Array]) -> Array:
    """`count` samples, at most of unit deviation. Long recordings, which are music, are drawn more often."""
    if recordings and rng.random() < 0.6:
        weights = np.array([len(own) for own in recordings]) ** 0.6
        sound = replayed(rng, count, recordings[rng.choice(len(weights), p=weights / weights.sum())])
    else:
        sound = pick(rng, [music, music, alarm, clatter, gusts])(rng, count)
    return (sound / (sound.std() + 1e-6)).astype(np.float32)


def set_aside(recordings: Sequence[T]) -> tuple[list[T], list[T]]:
    """Those that the speech detector learns from, and every fourth, which it is tested on."""
    return [own for number, own in enumerate(recordings) if number % 4 != 3], list(recordings[3::4])
