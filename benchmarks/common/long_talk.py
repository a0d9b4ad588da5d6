"""Hours of talk, made from minutes of each reader."""

from itertools import islice

import numpy as np
import soundfile

from benchmarks.common.conditions import (
    RATE,
    READERS,
    Acoustics,
    longest_first,
    looped,
    sound_files,
    subfolders,
    talkers,
)


def all_speech(folder):
    return np.concatenate(longest_first(map(sound_files, subfolders(folder))))


def excerpt(samples, seconds, rng):
    return looped(samples, rng.integers(len(samples)), round(seconds * RATE))


def _talk_for_hours(hours, talking, acoustics, speech):
    """Turns of 2 to 8 s, each from a random place in its reader's speech and in the room."""
    rng, left = acoustics.rng, round(hours * 3600 * RATE)
    while left > 0:
        turns = [excerpt(speech[rng.integers(len(speech))], rng.uniform(2, 8), rng) for _ in range(8)]
        heard = [acoustics.reverberate(np.pad(turn / turn.std(), (0, RATE // 2)), 2) for turn in turns]
        talk = acoustics.add_noise(np.concatenate(heard), 20, 2)
        hush = 5e-4 * rng.standard_normal(round(len(talk) * (1 / talking - 1)), np.float32)
        part = np.concatenate([(0.05 * talk / talk.std()).clip(-1, 1), hush])[:left]
        left -= len(part)
        yield part


def write_long_talk(path, corpus, hours, size, talking=1):
    """`size` readers talk for a share `talking` of the time. Gives the enrolments of up to three, but never of all."""
    everyone = talkers(corpus / READERS)
    cast = dict(islice(everyone.items(), size))
    speech = [all_speech(corpus / READERS / name) for name in cast]
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as recording:
        for part in _talk_for_hours(hours, talking, Acoustics(corpus), speech):
            recording.write(part)
    members = {name: talker.enrolment for name, talker in islice(cast.items(), min(3, size - 1))}
    return members or {"absent": list(everyone.values())[-1].enrolment}
