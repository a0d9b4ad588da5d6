"""What a home without pyannote's network takes for speech and for overlap, through `Home.identify`.

Sounds are those of CORPUS/noise/train that the detector's training sets aside, and all of CORPUS/noise/test, each as
recorded and across a measured room. The meeting is CORPUS/ami.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from arasid import Home
from arasid.audio.files import audio_files, read_audio
from arasid.audio.synthetic import SyntheticVoice
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import reverberate
from arasid.util.arrays import RATE, seeded
from benchmarks.common.frames import FRAMES_A_SECOND, frame_masks, rttm_frames
from benchmarks.common.scenes import parser

LABELS_BEGIN = 50  # seconds


def found(home, samples):
    """For each frame, 1 for speech, 2 for overlap, or 0."""
    answers = [own for own in home.identify(samples) if own.decision != "no_speech"]
    frames = round(len(samples) / RATE * FRAMES_A_SECOND)
    masks = frame_masks(((own.decision == "overlap", own.start, own.end) for own in answers), frames)
    return np.where(masks[True], 2, masks[False])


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
        print(f"{kind}: {100 * np.mean(own):.1f}% of {len(own) / FRAMES_A_SECOND:.0f} s is taken for speech")


def meeting(home, corpus):
    ours = found(home, read_audio(corpus / "ami/ES2002a.opus"))
    truth = sum(rttm_frames(corpus / "ami/ES2002a.rttm", len(ours)).values())
    truth, ours = (own[LABELS_BEGIN * FRAMES_A_SECOND :] for own in (truth, ours))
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
