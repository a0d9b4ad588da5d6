"""Assembles conversations from people's speech, and writes them as a set holds them."""

import numpy as np

from benchmarks.common.conditions import RATE, save
from benchmarks.common.frames import speech_frames

MEMBERS, GUESTS = 3, 2


def draw_turns(cast, rng, seconds_each, turn_seconds, gap_range):
    """Turns (name, first sample, samples), and the sample at which another would start.

    `turn_seconds()` draws a turn's length. A gap is in seconds, and a negative one is overlap.
    """
    left = {name: talker.test[: seconds_each * RATE] / talker.test.std() for name, talker in cast.items()}
    turns, now, last = [], RATE, None
    while len(ready := [name for name in cast if len(left[name]) >= RATE]) >= 2:
        last = str(rng.choice([name for name in ready if name != last]))
        words, left[last] = np.split(left[last], [round(turn_seconds() * RATE)])
        turns.append((last, now, words))
        now += len(words) + round(rng.uniform(*gap_range) * RATE)
    return turns, now


def laid_out(turns, names, length):
    """Each talker's track, from (name, first sample, samples)."""
    tracks = {name: np.zeros(length) for name in names}
    for name, start, words in turns:
        tracks[name][start : start + len(words)] += words
    return tracks


def dry_tracks(cast, rng):
    """Each talker's side of a conversation: turns of 1 to 6 s, from 0.3 s of overlap to 0.9 s apart."""
    turns, end = draw_turns(cast, rng, 40, lambda: rng.uniform(1, 6), (-0.3, 0.9))
    return laid_out(turns, cast, end + RATE)


def at_level(heard, dry, gain_db):
    """`heard`, as loud as `dry` but for the gain."""
    return heard * dry.std() / heard.std() * 10 ** (gain_db / 20)


def enrolments_of(cast, members=MEMBERS):
    """The first of a cast are its members."""
    return {name: cast[name].enrolment for name in list(cast)[:members]}


def write_talk(folder, audio, truth, enrolments):
    save(folder / "talk.wav", audio, peak=0.5)
    np.savez_compressed(folder / "truth.npz", **truth)
    for name, samples in enrolments.items():
        save(folder / f"enroll/{name}.wav", samples)


def draw_conversation(cast, room, acoustics):
    """Gives its writer. Each talker has a seat, and a level within 4 dB of the middle. The noise is 20 dB down."""
    tracks = dry_tracks(cast, acoustics.rng)
    gains_db, noise = acoustics.rng.uniform(-4, 4, len(tracks)), acoustics.noise(20)

    def write(folder):
        seated = enumerate(zip(tracks.values(), gains_db, strict=True))
        mixture = sum(at_level(acoustics.reverberate(dry, room, seat), dry, gain_db) for seat, (dry, gain_db) in seated)
        truth = {name: speech_frames(dry) for name, dry in tracks.items()}
        write_talk(folder, noise(mixture), truth, enrolments_of(cast))

    return write
