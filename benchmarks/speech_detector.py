"""What a home without pyannote's network takes for speech and for overlap, through `Home.identify`.

Sounds are those of CORPUS/noise/train that the detector's training sets aside, and all of CORPUS/noise/test, each as
recorded and across a measured room. The meeting is CORPUS/ami.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from scenes import parser

from arasid import Home
from arasid.arrays import RATE, seeded
from arasid.audio.files import audio_files, read_audio
from arasid.audio.synthetic import SyntheticVoice
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate

STEP = 0.01
LABELS_BEGIN = 50  # seconds


def talkers(spans, seconds):
    """How many of `spans` cover each `STEP`."""
    counts = np.zeros(round(seconds / STEP))
    for start, end, count in spans:
        counts[round(start / STEP) : round(end / STEP)] += count
    return counts


def found(home, samples):
    answers = [own for own in home.identify(samples) if own.decision != "no_speech"]
    return talkers([(own.start, own.end, 1 + (own.decision == "overlap")) for own in answers], len(samples) / RATE)


def sounds(home, corpus):
    rows = [line.split("\t") for line in (corpus / "noise/INDEX.tsv").read_text().splitlines()[1:]]
    kinds, rooms, rng = {row[0]: row[1] for row in rows}, audio_files(corpus / "rooms/far"), seeded("sounds")
    taken = defaultdict(list)
    for path in [*audio_files(corpus / "noise/train")[3::4], *audio_files(corpus / "noise/test")]:
        kind, dry = kinds[f"{path.parent.name}/{path.name}"], np.pad(read_audio(path), RATE)
        for heard in (dry, reverberate(dry, read_audio(rooms[rng.integers(len(rooms))]))):
            noisy = add_noise(heard, machine_noise(rng, len(heard)), 30) / 2
            taken["machines" if path.name.startswith("machine") else kind] += list(found(home, noisy) > 0)
    for kind, own in taken.items():
        print(f"{kind}: {100 * np.mean(own):.1f}% of {len(own) * STEP:.0f} s is taken for speech")


def meeting(home, corpus):
    samples = read_audio(corpus / "ami/ES2002a.opus")
    turns = [map(float, line.split()[3:5]) for line in (corpus / "ami/ES2002a.rttm").read_text().splitlines()]
    truth = talkers([(start, start + length, 1) for start, length in turns], len(samples) / RATE)
    truth, ours = (own[round(LABELS_BEGIN / STEP) :] for own in (truth, found(home, samples)))
    for name, least in (("speech", 1), ("overlap", 2)):
        hits = np.sum((truth >= least) & (ours >= least))
        recall, precision = (100 * hits / max(1, np.sum(own >= least)) for own in (truth, ours))
        print(f"the meeting's {name}: recall {recall:.0f}%, precision {precision:.0f}%")


corpus = parser(__doc__).parse_args().corpus
with tempfile.TemporaryDirectory() as scratch:
    home = Home(Path(scratch, "home"))
    home.enroll("anyone", SyntheticVoice.named(0).speak(20), preset="builtin")
    sounds(home, corpus)
    meeting(home, corpus)
