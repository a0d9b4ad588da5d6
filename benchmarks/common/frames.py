"""Who speaks in each 10 ms frame of a conversation, in truth and by the answers, and how far the two agree."""

from collections import defaultdict

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.ndimage import binary_closing, find_objects, label, maximum_filter1d

from benchmarks.common.conditions import RATE
from benchmarks.common.judging import enrolled

FRAMES_A_SECOND = 100
FRAME = RATE // FRAMES_A_SECOND  # samples
COLLAR, LONGEST_PAUSE = 25, 40  # frames


def in_frames(samples):
    return samples[: len(samples) - len(samples) % FRAME].reshape(-1, FRAME)


def speech_frames(dry):
    """The truth about one talker's dry track: no more than 25 dB below their loud frames, short pauses included."""
    power = np.mean(in_frames(dry) ** 2, axis=1)
    loud = np.quantile(power[power.nonzero()], 0.9)
    return binary_closing(power > loud / 300, np.ones(LONGEST_PAUSE))


def frame_masks(intervals, frames):
    """Merges each label's intervals into a mask (frames,), from (label, start, end) in seconds."""
    masks = defaultdict(lambda: np.zeros(frames, bool))
    for name, start, end in intervals:
        masks[name][round(FRAMES_A_SECOND * start) : round(FRAMES_A_SECOND * end)] = True
    return masks


def intervals_of(mask):
    """The first frame of each run of true ones, and the frame after its last."""
    return [(run.start, run.stop) for (run,) in find_objects(label(mask)[0])]


def rttm_frames(path, frames):
    rows = map(str.split, path.read_text().splitlines())
    return frame_masks(((row[7], float(row[3]), float(row[3]) + float(row[4])) for row in rows), frames)


def true_frames(folder):
    """Each talker's mask, in a conversation of a set."""
    with np.load(folder / "truth.npz") as file:
        return dict(file)


def answered_frames(answers, frames):
    """Each label's mask. Unnamed speech is labelled by its voice or, where that is not known, by its decision."""
    spoken = (answer for answer in answers if answer["decision"] != "no_speech")
    return frame_masks(
        ((a["speaker"] or ("unnamed", a.get("voice") or a["decision"]), a["start"], a["end"]) for a in spoken), frames
    )


def _scored_frames(folder, truth):
    """All but the collars, and what was enrolled from."""
    changes = np.diff(list(truth.values()), axis=1, prepend=False).any(axis=0)
    scored = ~maximum_filter1d(changes, 2 * COLLAR + 1, mode="constant")
    for path in folder.glob("unscored.npy"):
        scored[np.load(path)] = False
    return scored


def _annotation(masks):
    annotation = Annotation()
    for number, mask in enumerate(masks.values()):
        for interval in intervals_of(mask):
            annotation[Segment(*interval), number] = number
    return annotation


def _diarisation_errors(truth, said, scored):
    """Missed, false and confused frames, and the true ones. `scored` lacks the collars, as for the other figures."""
    regions = Timeline([Segment(*interval) for interval in intervals_of(scored)])
    parts = DiarizationErrorRate()(_annotation(truth), _annotation(said), uem=regions, detailed=True)
    return parts["missed detection"] + parts["false alarm"] + parts["confusion"], parts["total"]


def frame_counts(folder, answers):
    """Each figure's numerator and denominator, for one conversation."""
    truth, members = true_frames(folder), enrolled(folder)
    scored = _scored_frames(folder, truth)
    said = answered_frames(answers, len(scored))
    named, talking = (np.stack([masks[name][scored] for name in members]) for masks in (said, truth))
    of_members = talking.any(axis=0)
    of_guests = np.any(list(truth.values()), axis=0)[scored] & ~of_members
    return {
        "right": (named[talking].sum(), talking.sum()),
        "wrong": ((named > talking).any(axis=0)[of_members].sum(), of_members.sum()),
        "guest_named": (named.any(axis=0)[of_guests].sum(), of_guests.sum()),
        "der": _diarisation_errors(truth, said, scored),
    }


def percentages(counts):
    """Each figure over several conversations, from each one's numerators and denominators. Of nothing, it is zero."""
    totals = {name: np.sum([own[name] for own in counts], axis=0) for name in counts[0]}
    return {name: 100 * part / max(whole, 1) for name, (part, whole) in totals.items()}
