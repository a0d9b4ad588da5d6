"""Who spoke when, beside sherpa-onnx with the same two networks. Needs `pip install sherpa-onnx onnx`, and Linux.

speed CORPUS   whole processes on one core, for talk of five readers in a measured room
der SET        sherpa-onnx's diarisation error rate on a set of talks.py

sherpa-onnx has its default settings and is told the number of talkers. arasid is not, and also names three of them.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import onnx

from benchmarks.common.conditions import subfolders
from benchmarks.common.frames import frame_counts, percentages, true_frames
from benchmarks.common.judging import print_mean, print_row
from benchmarks.common.long_talk import write_long_talk
from benchmarks.common.scenes import ARASID, home_of
from benchmarks.common.timing import cost, race

TALKERS = 5
# What sherpa-onnx's export scripts add to the files.
SEGMENTATION = {
    "num_speakers": "3",
    "powerset_max_classes": "2",
    "num_classes": "7",
    "sample_rate": "16000",
    "window_size": "160000",
    "receptive_field_size": "991",
    "receptive_field_shift": "270",
}
EMBEDDING = {
    "framework": "3d-speaker",
    "language": "any",
    "output_dim": "192",
    "sample_rate": "16000",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}


def described(source, facts, folder):
    network = onnx.load(source)
    onnx.helper.set_model_props(network, facts)
    onnx.save(network, path := folder / source.name)
    return path


def speed(arguments, sherpa, scratch):
    print("| minutes | sherpa-onnx (s) | ours (s) | ratio | runs |\n|---|---|---|---|---|")
    for minutes in arguments.minutes:
        members = write_long_talk(talk := scratch / "talk.wav", arguments.folder, minutes / 60, TALKERS)
        with home_of(arguments, members) as home:
            assert home.household().segmentation, "the home could not fetch the segmentation network"
            commands = (*sherpa, talk, TALKERS), (ARASID, "identify", talk, "--json", "--home", home.path)
            one_core = "taskset", "-c", max(os.sched_getaffinity(0))
            theirs, ours, runs = race(*(lambda own=(*one_core, *c): cost(*own).wall for c in commands), enough=90)
        print(f"| {minutes:g} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} | {runs} |", flush=True)


def der(arguments, sherpa, _):
    def counts(talk):
        printed = cost(*sherpa, talk / "talk.wav", len(true_frames(talk))).printed
        return frame_counts(talk, list(map(json.loads, printed.splitlines())))

    rows = []
    for condition in subfolders(arguments.folder):
        rows.append({"der": percentages(list(map(counts, subfolders(condition))))["der"]})
        print_row(condition.name, rows[-1])
    print_mean(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = {"speed": speed, "der": der}
    parser.add_argument("action", choices=actions)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", type=Path, help="CAM++, as an ONNX file")
    parser.add_argument("segmentation", type=Path, help="pyannote's segmentation-3.0, as a home keeps it in networks/")
    parser.add_argument("--minutes", type=float, nargs="+", default=[3, 60])
    parser.set_defaults(preset="neural")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        files = (arguments.segmentation, SEGMENTATION), (arguments.model, EMBEDDING)
        networks = [described(*own, Path(name)) for own in files]
        sherpa = sys.executable, Path(__file__).with_name("sherpa_program.py"), *networks
        actions[arguments.action](arguments, sherpa, Path(name))


if __name__ == "__main__":
    main()
