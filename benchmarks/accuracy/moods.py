"""EmoDB's actors, in homes of four: accuracy on moods that were not enrolled."""

import tempfile
from pathlib import Path

import numpy as np

from arasid import Home
from arasid.audio.files import audio_files
from arasid.scoring.metrics import chance_right
from benchmarks.common.scenes import parser

options = parser(__doc__)
options.add_argument("--model", help="a pretrained network to measure too")
arguments = options.parse_args()
takes = audio_files(arguments.corpus / "emodb")
actors = sorted({take.name[:2] for take in takes})
neutral = {actor: [take for take in takes if take.name[:2] == actor and take.name[5] == "N"] for actor in actors}


def moods(home, choice):
    results = {}
    for actor in actors:
        home.enroll(actor, *neutral[actor], **choice)
    for mood, letters in (("angry", "W"), ("happy", "F"), ("sad", "T")):
        tests = [take for take in takes if take.name[5] in letters]
        answers = [home.identify(take, whole=True)[0] for take in tests]
        scores = np.array([[answer.scores.get(actor, np.nan) for actor in actors] for answer in answers])
        results[mood] = chance_right(scores, np.array([actors.index(take.name[:2]) for take in tests]), 4)
    return results | {"all": np.concatenate(list(results.values()))}


with tempfile.TemporaryDirectory() as scratch:
    for preset in ("builtin", "paper", "neural")[: 3 if arguments.model else 2]:
        choice = {"preset": preset, "model": arguments.model if preset == "neural" else None}
        figures = moods(Home(Path(scratch, preset)), choice)
        print(preset, *(f"{name} {100 * np.mean(hits):.1f}" for name, hits in figures.items()), sep="; ", flush=True)
