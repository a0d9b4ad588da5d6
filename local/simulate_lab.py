#!/usr/bin/env python3
"""Simulates ARASID's lab from a data directory's speakers, in the layout that local/prepare_lab.py reads.

The people with the longest single sessions each stand at the same spot, before seven microphones and a fan.
"""

import sys
from pathlib import Path

import numpy as np

from arasid.audio.files import encode_audio
from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.data.sources import load
from arasid.recipe.data.speakers import sessions_of, total_seconds
from arasid.recipe.engine.command import run_command
from arasid.recipe.engine.step import making
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import shoebox_response
from arasid.util.arrays import RATE, seeded

# The paper gives neither the room's size nor its reverberation time.
ROOM, RT60, MOUTH = (8.0, 5.0, 3.0), 0.6, np.array([1.0, 2.4, 1.4])
DISTANCES_AND_ANGLES = ((0.5, 0), (1.5, -35), (1.5, 0), (1.5, 35), (3, -20), (3, 20), (6, 0))
SENTENCES, SENTENCE = 8, 6 * RATE


def run(data: Path, corpus: Path, *, people: int = 12, enroll_seconds: int = 120) -> None:
    sessions = sorted((sessions_of(own)[0] for own in by_speaker(read_data_dir(data)).values()), key=total_seconds)
    with making("simulate_lab", corpus, [data], [people, enroll_seconds]) as step:
        spots = [
            MOUTH + d * np.array([np.cos(np.radians(a)), np.sin(np.radians(a)), 0]) for d, a in DISTANCES_AND_ANGLES
        ]
        responses = [shoebox_response(ROOM, RT60, MOUTH, spot, seed) for seed, spot in enumerate(spots)]
        for session in sessions[-people:]:
            speech = np.concatenate([load(utterance) for utterance in session])
            count = max(1, min(SENTENCES, len(speech) // (2 * SENTENCE)))
            takes = {"enroll/script": speech[: -count * SENTENCE][: enroll_seconds * RATE]}
            takes |= {f"test/{n}": part for n, part in enumerate(np.array_split(speech[-count * SENTENCE :], count))}
            for take, dry in takes.items():
                folder = step.output / session[0].speaker / take
                folder.mkdir(parents=True, exist_ok=True)
                for number, response in enumerate(responses if take.startswith("test") else responses[:1]):
                    fan = machine_noise(seeded("lab fan"), len(dry))
                    heard = add_noise(
                        reverberate(dry, response), fan, 35 - 8 * np.log10(2 * DISTANCES_AND_ANGLES[number][0])
                    )
                    (folder / f"{number + 1}.wav").write_bytes(encode_audio(heard))
        rows = (f"{number},{distance}\n" for number, (distance, _) in enumerate(DISTANCES_AND_ANGLES, 1))
        (step.output / "microphones.csv").write_text("microphone,distance\n" + "".join(rows))
        (step.output / "SIMULATED").touch()


sys.exit(run_command(run, sys.argv[1:], __doc__))
