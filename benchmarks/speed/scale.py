"""Runs the recipe on the corpus and on ten times the corpus, and gives each stage's time, largest job and disk.

The larger corpus is the same files linked under new readers' numbers, so only its costs mean anything.
"""

import json
import os
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

from arasid.audio.files import audio_files, encode_audio, read_audio
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.data.speakers import total_seconds
from arasid.util.files import atomic_file
from benchmarks.common.scenes import ROOT, parser
from benchmarks.common.timing import cost_and_peak

TIMES = 10
# Stage 6 holds a bounded number of people at once, so the larger UBM need not go through it twice.
RUNS = ((1, 256, range(9)), (1, 2048, range(3, 7)), (TIMES, 256, range(9)), (TIMES, 2048, range(3, 6)))
ONE_PASS = (TIMES, 2048, 4)  # of EM, which shows the memory and disk of all five
BACKGROUND_STAGES = range(6)
CORPORA = {"train-clean-100": 100.6, "all 960 hours": 960.9}
EVALUATION_HOURS = 10.8  # dev-clean and test-clean


def link_corpus(source, originals, target, times):
    """As FLAC, like LibriSpeech itself: Opus takes several times as long to decode."""
    for path in audio_files(source):
        part, reader, chapter = path.parts[-4:-1]
        if not (original := originals / f"{path.stem}.flac").exists():
            with atomic_file(original) as partial:
                partial.write_bytes(encode_audio(read_audio(path), "FLAC"))
        for copy in range(times):
            name = f"{copy}{reader:0>5}" if copy else reader
            link = target / part / name / chapter / (name + original.name.removeprefix(reader))
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(original)


def disk_bytes(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def stage_costs(command, work):
    """Processor and wall seconds, and the gigabytes of the largest process and of the work folder at its fullest."""
    sizes, ended = [], threading.Event()

    def watch():
        while not ended.wait(2):
            sizes.append(disk_bytes(work))

    threading.Thread(target=watch, daemon=True).start()
    spent, kilobytes = cost_and_peak(*command)
    ended.set()
    return {
        "processor": spent.processor,
        "wall": spent.wall,
        "memory": kilobytes / 1e6,
        "disk": max([*sizes, disk_bytes(work)]) / 1e9,
    }


def run_all(corpus, folder):
    """Figures by (times, Gaussians, stage). Each is kept on disk, so an interrupted benchmark carries on."""
    figures = {}
    for times, gaussians, stages in RUNS:
        speech, conf, work = folder / f"corpus{times}", folder / "conf", folder / f"work{times}"
        link_corpus(corpus / "LibriSpeech", folder / "flac", speech, times)
        shutil.copytree(ROOT / "conf", conf, dirs_exist_ok=True)
        with (conf / "ubm.conf").open("a") as file:
            file.write(f"--num-gauss={gaussians}\n")
        with (conf / "ivector.conf").open("a") as file:
            file.write("--num-iters=1\n" * ((times, gaussians) == ONE_PASS[:2]))
        for stage in stages:
            if not (kept := folder / f"{times}x.{gaussians}.{stage}.json").exists():
                print(f"{times}x, {gaussians} Gaussians: stage {stage}", file=sys.stderr)
                options = ["--corpus", speech, "--conf", conf, "--work", work, "--stage", stage, "--stop-stage", stage]
                kept.write_text(json.dumps(stage_costs([ROOT / "run.sh", *options], work)))
            figures[times, gaussians, stage] = json.loads(kept.read_text())
    return figures


def expected(figures, gaussians, stage, times, what):
    """On the line through the two sizes. With one, in proportion; with none, the UBM's size does not matter."""
    size = gaussians if (1, gaussians, stage) in figures else 256
    small = figures[1, size, stage][what]
    large = figures.get((TIMES, size, stage), {what: TIMES * small})[what]
    large = TIMES * small if (TIMES, size, stage) == ONE_PASS and what == "processor" else large
    return small + (large - small) * (times - 1) / (TIMES - 1)


def main():
    options = parser(__doc__)
    options.add_argument("work", type=Path, help="needs about 40 GB")
    arguments = options.parse_args()
    figures = run_all(arguments.corpus.resolve(), arguments.work.resolve())
    print(f"| stage | Gaussians | processor s, 1x | {TIMES}x | growth | largest job (GB), 1x | {TIMES}x |")
    print("|" + "---|" * 7)
    for _, gaussians, stage in (key for key in figures if key[0] == 1):
        small, large = figures[1, gaussians, stage], figures.get((TIMES, gaussians, stage))
        times = f"{large['processor']:.0f} | {large['processor'] / small['processor']:.1f}" if large else "|"
        times = "one pass only |" if (TIMES, gaussians, stage) == ONE_PASS else times
        memory = f"{large['memory']:.1f}" if large else ""
        print(f"| {stage} | {gaussians} | {small['processor']:.0f} | {times} | {small['memory']:.1f} | {memory} |")
    data = arguments.work / "work1/data"
    background, evaluation = (
        sum(total_seconds(read_data_dir(data / name)) for name in names) / 3600
        for names in (["background"], ["enroll", "test"])
    )
    print(f"\n1x is {background:.1f} hours of background, and {evaluation:.1f} of enrolment and tests\n")
    print("| background | Gaussians | processor hours | disk at its fullest (GB) |\n|---|---|---|---|")
    for name, hours in CORPORA.items():
        scales = [hours / background if n in BACKGROUND_STAGES else EVALUATION_HOURS / evaluation for n in range(9)]
        for gaussians in (256, 2048):
            costs = {
                what: [expected(figures, gaussians, stage, times, what) for stage, times in enumerate(scales)]
                for what in ("processor", "disk")
            }
            print(f"| {name} | {gaussians} | {sum(costs['processor']) / 3600:.1f} | {max(costs['disk']):.0f} |")


if __name__ == "__main__":
    main()
