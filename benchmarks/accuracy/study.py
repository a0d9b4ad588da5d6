"""A study's figures, on a set that talks.py has built.

`talk-time` gives the mean and the worst error in a member's reported talk time, in percent of the truth.
`far` enrols each member from the labels of a conversation's first half, and scores its second half as talks.py does,
beside a home that was enrolled from close recordings.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from arasid import ArasidError, Home
from arasid.audio.files import read_audio
from arasid.formats.labels import Label, audacity_line
from arasid.util.arrays import RATE
from benchmarks.common.frames import FRAMES_A_SECOND, frame_counts, intervals_of, true_frames


def close_home(talk: Path, scratch: Path, choice: dict) -> Home:
    home = Home(scratch / "close")
    for path in sorted(talk.glob("enroll/*.wav")):
        home.enroll(path.stem, path, **choice)
    return home


def talk_time_errors(talk: Path, scratch: Path, choice: dict) -> list[float]:
    home, truth = close_home(talk, scratch, choice), true_frames(talk)
    answers = (json.dumps(answer.as_dict()) for answer in home.identify(talk / "talk.wav"))
    (scratch / "answers.jsonl").write_text("\n".join(answers))
    (period,) = home.report(scratch / "answers.jsonl").periods
    return [100 * (period.talk[name].seconds * FRAMES_A_SECOND / truth[name].sum() - 1) for name in home.list()]


def second_half_counts(talk: Path, scratch: Path, choice: dict) -> np.ndarray:
    """Shaped (close and far, figures, part and whole)."""
    truth, audio = true_frames(talk), read_audio(talk / "talk.wav")
    half = len(audio) // RATE // 2 * FRAMES_A_SECOND
    spans = [
        Label(*np.divide(run, FRAMES_A_SECOND), name)
        for name, frames in truth.items()
        for run in intervals_of(frames[:half])
    ]
    (scratch / "labels.txt").write_text("\n".join(map(audacity_line, spans)))
    close, far = close_home(talk, scratch, choice), Home(scratch / "far")
    for name in close.list():
        far.enroll(name, audio, labels=scratch / "labels.txt", **choice)
    print(f"{talk}: seconds enrolled across the room:", *(round(own) for own in far.list().values()))
    np.savez(scratch / "truth.npz", **{name: frames[half:] for name, frames in truth.items()})
    (scratch / "enroll").symlink_to((talk / "enroll").resolve())
    rest = audio[half * RATE // FRAMES_A_SECOND :]
    counts = (frame_counts(scratch, [own.as_dict() for own in home.identify(rest)]) for home in (close, far))
    return np.array([list(own.values()) for own in counts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=["talk-time", "far"])
    parser.add_argument("set", type=Path)
    parser.add_argument("--preset")
    parser.add_argument("--model")
    parser.add_argument("--talks", default="*/*", help="a pattern for the conversations' folders")
    arguments = parser.parse_args()
    choice, found = {"preset": arguments.preset, "model": arguments.model}, {}
    for talk in sorted(arguments.set.glob(arguments.talks)):
        if arguments.figure == "talk-time" or talk.parent.name != "ami":  # the meeting has no close recordings
            measure = talk_time_errors if arguments.figure == "talk-time" else second_half_counts
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    found[talk] = measure(talk, Path(scratch), choice)
                print(talk, np.round(found[talk], 1).tolist(), flush=True)
            except ArasidError as refusal:
                print(f"{talk} is left out: {refusal}", flush=True)
    if arguments.figure == "far":
        for home, counts in zip(("close", "far"), sum(found.values()), strict=True):
            print(home, "right {:.1f}  wrong {:.1f}  guest_named {:.1f}".format(*100 * counts[:, 0] / counts[:, 1]))
        return
    for kind, meeting in (("conversations", False), ("meeting", True)):
        if errors := [abs(e) for talk, own in found.items() if (talk.parent.name == "ami") == meeting for e in own]:
            print(f"{kind}: {len(errors)} members, mean {np.mean(errors):.1f}, worst {max(errors):.1f}")


if __name__ == "__main__":
    main()
