"""Enrols EmoDB's actors from their neutral takes, and gives accuracy on angry, happy and sad ones in homes of four."""

import tempfile
from pathlib import Path

import numpy as np
from scenes import parser

from arasid import Home
from arasid.audio.files import audio_files
from arasid.scoring.metrics import chance_right

takes = audio_files(parser(__doc__).parse_args().corpus / "emodb")
actors = sorted({take.name[:2] for take in takes})
with tempfile.TemporaryDirectory() as scratch:
    for preset in ("builtin", "paper"):
        home, results = Home(Path(scratch) / preset), {}
        for actor in actors:
            home.enroll(
                actor, *(take for take in takes if take.name[:2] == actor and take.name[5] == "N"), preset=preset
            )
        for mood, letters in (("angry", "W"), ("happy", "F"), ("sad", "T")):
            tests = [take for take in takes if take.name[5] in letters]
            answers = [home.identify(take, whole=True)[0] for take in tests]
            scores = np.array([[answer.scores.get(actor, np.nan) for actor in actors] for answer in answers])
            results[mood] = chance_right(scores, np.array([actors.index(take.name[:2]) for take in tests]), 4)
        results["all"] = np.concatenate(list(results.values()))
        print(preset, *(f"{mood} {100 * right.mean():.1f}" for mood, right in results.items()), sep="  ")
