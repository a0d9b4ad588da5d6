"""Simulated conversations of real speech, with the truth of who speaks in each frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing

from arasid.audio.filters import convolve
from arasid.diarization.sound import FRAME
from arasid.rooms.noise import add_noise, excerpt, machine_noise
from arasid.rooms.statistical import statistical_response, through_microphone
from arasid.training.channels import narrow_band, random_device
from arasid.training.sounds import any_sound
from arasid.util.arrays import RATE, Array, pick

CAST_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 5, 5, 5, 5, 6, 8)
LONGEST_PAUSE_IN_SPEECH = 10  # frames


@dataclass(frozen=True)
class Manner:
    """How people take turns. Both functions give seconds."""

    turn: Callable[[np.random.Generator], float]
    gap: Callable[[np.random.Generator], float]
    unequal: bool = False
    """A few do most of the talking, and there are other sounds in the lulls."""


DINNER = Manner(lambda rng: 0.5 * 14 ** rng.random(), lambda rng: rng.uniform(-0.3, 0.9))
TALK = Manner(lambda rng: rng.uniform(1, 8), lambda rng: rng.uniform(-0.4, 1))
MEETING = Manner(
    lambda rng: float(np.clip(rng.lognormal(0.7, 1.1), 0.4, 15)),
    lambda rng: rng.uniform(2, 8) if rng.random() < 0.2 else rng.uniform(-0.8, 1),
    unequal=True,
)
MANNERS = (DINNER, DINNER, DINNER, TALK, MEETING)


@dataclass(frozen=True)
class Conversation:
    samples: Array
    speaking: Array
    """Shaped (talkers, frames)."""
    record: Callable[[Array], Array]
    """Gives other speech as this microphone would hear it in this room."""


def median_pitch(samples: Array) -> float:
    """In Hz, from the autocorrelation of the loudest quarter of the frames."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    loud = frames[np.argsort(-frames.var(axis=1))[: 1 + len(frames) // 4]]
    correlations = np.fft.irfft(np.abs(np.fft.rfft(loud, 2 * FRAME)) ** 2)
    shortest, longest = RATE // 400, RATE // 70
    return float(RATE / (shortest + np.median(correlations[:, shortest:longest].argmax(axis=1))))


def _turns(speech: Sequence[Array], manner: Manner, rng: np.random.Generator) -> list[tuple[int, int, Array]]:
    """Each turn's talker, first sample and samples."""
    seconds = rng.uniform(15, 45) * (2 / np.arange(1, len(speech) + 1) if manner.unequal else np.ones(len(speech)))
    seconds *= 2 if len(speech) < 3 else 1
    left = [own[: round(most * RATE)] / own.std() for own, most in zip(speech, seconds, strict=True)]
    turns, now = list[tuple[int, int, Array]](), RATE
    while True:
        shares = np.array([len(own) * (len(own) >= RATE) for own in left], float)
        if turns and len(left) > 1:
            shares[turns[-1][0]] *= 0.3 * manner.unequal
        if not shares.any():
            return turns
        talker = int(rng.choice(len(left), p=shares / shares.sum()))
        words, left[talker] = np.split(left[talker], [round(manner.turn(rng) * RATE)])
        turns.append((talker, now, words))
        now += len(words) + max(round(manner.gap(rng) * RATE), -len(words) // 2 if len(left) > 1 else 0)


def _speech_frames(dry: Array) -> Array:
    """Within 25 dB of the talker's loud frames and clear of their own noise, with short pauses filled."""
    power = np.square(dry.reshape(-1, FRAME)).mean(axis=1)
    quiet, loud = np.quantile(power[power > 0], [0.1, 0.9]) if power.any() else (0, 0)
    return binary_closing(power > max(loud / 300, min(2.5 * quiet, loud / 15)), np.ones(LONGEST_PAUSE_IN_SPEECH))


def _seats(count: int, rooms: Sequence[Array], rng: np.random.Generator) -> list[Array]:
    """Impulse responses. A measured room has one seat for all, where only their voices tell people apart."""
    kind = rng.random()
    if kind < 0.15:
        return [np.ones(1, np.float32)] * count
    if kind < 0.5 and rooms:
        room = pick(rng, rooms)
        return [room[np.abs(room).argmax() :][: 2 * RATE]] * count
    rt60 = rng.uniform(0.25, 1.05)
    return [statistical_response(rng, rt60, rng.uniform(-9, 4)) for _ in range(count)]


def _at_seat(dry: Array, seat: Array) -> Array:
    wet = convolve(dry, seat)
    return wet * (dry.std() / max(wet.std(), 1e-9))


def _stray_sounds(count: int, recordings: Sequence[Array], rng: np.random.Generator) -> Array:
    track = np.zeros(count + 3 * RATE, np.float32)
    for start in rng.integers(count, size=count // (5 * RATE)):
        size = round(rng.uniform(0.3, 2) * RATE)
        sound = any_sound(rng, size, recordings) * np.hanning(size) ** 0.3
        track[start : start + size] += sound * 10 ** rng.uniform(-1.8, -0.4)
    return track[:count]


def converse(
    speech: Sequence[Array], rooms: Sequence[Array], noises: Sequence[Array], rng: np.random.Generator
) -> Conversation:
    """Of each talker's `speech` (samples,). In some, one talker is quiet; in others, everyone changes seats."""
    manner = pick(rng, MANNERS)
    turns = _turns(speech, manner, rng)
    count = (max(start + len(words) for _, start, words in turns) // FRAME + 40) * FRAME
    seats, gains_db = _seats(len(speech) + 1, rooms, rng), rng.uniform(-4, 4, len(speech))
    if rng.random() < 0.4:
        gains_db[rng.integers(len(speech))] = rng.uniform(-20, -8)
    move = rng.uniform(0.3, 0.7) * count if rng.random() < 0.4 else np.inf
    mixture, speaking = np.zeros(count, np.float32), []
    for talker, gain_db in enumerate(gains_db):
        dry = np.zeros((2, count), np.float32)
        for _, start, words in (turn for turn in turns if turn[0] == talker):
            dry[int(start > move), start : start + len(words)] += words
        for own, seat in zip(dry, seats[talker:], strict=False):
            mixture += _at_seat(own, seat) * 10 ** (gain_db / 20) if own.any() else 0
        speaking.append(_speech_frames(dry.sum(axis=0)))
    if manner.unequal:
        mixture += _at_seat(_stray_sounds(count, noises, rng), seats[-1])
    noise, snr_db = machine_noise(rng, 30 * RATE), rng.uniform(25, 45) if len(seats[0]) == 1 else rng.uniform(14, 30)
    microphone = through_microphone(np.eye(1, 512, 256, dtype=np.float32)[0], rng, 2)
    device = narrow_band if (kind := rng.random()) < 0.06 else random_device(rng) if kind < 0.12 else np.asarray

    def heard(wet: Array) -> Array:
        samples = device(convolve(add_noise(wet, excerpt(noise, rng, len(wet)), snr_db), microphone, 256))
        return (0.5 * samples / np.abs(samples).max()).astype(np.float32)

    return Conversation(heard(mixture), np.array(speaking), lambda dry: heard(_at_seat(dry, pick(rng, seats))))
