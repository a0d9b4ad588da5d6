"""Time and memory to score a list as long as VoxCeleb1-E, from random vectors that stand for MODEL's embeddings.

The audio files are empty, and are only looked up. Embedding them is not measured: it grows with the hours of speech.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from arasid.recipe.data.archives import write_archive
from arasid.recipe.data.tables import write_table
from arasid.util.arrays import seeded, unit_length
from benchmarks.common.scenes import ROOT
from benchmarks.common.timing import cost_and_peak

SPEAKERS, TRAINING_SPEAKERS, TRAINING_EACH = 1251, 1200, 10


def write_vectors(folder, speakers, dimensions):
    """`speakers` has a name for each key. Each vector is its speaker's own, in noise of three times its power."""

    def vector(key):
        own, noise = (seeded(seed).standard_normal(dimensions) for seed in (speakers[key], key))
        return unit_length(own + 1.7 * noise)

    offsets = write_archive(folder / "embedding.ark", ((key, vector(key)) for key in speakers))
    write_table(folder / "embedding.scp", {key: f"{folder}/embedding.ark:{at}" for key, at in offsets.items()})
    write_table(folder / "utt2spk", speakers)


def build(work, files, trials, dimensions):
    rng, names = (
        seeded("list"),
        [f"id{10001 + n % SPEAKERS}/video{n // SPEAKERS // 8}/{n:05d}.wav" for n in range(files)],
    )
    for name in names:
        (work / "audio" / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "audio" / name).touch()
    write_vectors(work / "test", {name[:-4].replace("/", "-"): name[:7] for name in names}, dimensions)
    enrolled, tested = np.arange(trials) * files // trials, rng.integers(files - SPEAKERS, size=trials)
    tested[::2] += (enrolled[::2] - tested[::2]) % SPEAKERS
    lines = (
        f"{int(names[a][:7] == names[b][:7])} {names[a]} {names[b]}\n" for a, b in zip(enrolled, tested, strict=True)
    )
    (work / "trials").write_text("".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--dimensions", type=int, default=192)
    parser.add_argument("--files", type=int, default=150_000)
    parser.add_argument("--trials", type=int, default=580_000)
    parser.add_argument("--backends", nargs="+", default=["own", "as-norm", "plda"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        build(work := Path(folder), options.files, options.trials, options.dimensions)
        if options.backends != ["own"]:
            people = {f"t{s}-{n}": f"t{s}" for s in range(TRAINING_SPEAKERS) for n in range(TRAINING_EACH)}
            write_vectors(work / "train", people, options.dimensions)
        for backend in options.backends:
            command = [ROOT / "steps/score_trials.sh", "--backend", backend, "--embeddings", work / "test"]
            command += ["--train", work / "train"] * (backend != "own")
            spent, kilobytes = cost_and_peak(*command, options.model, work / "audio", work / "trials", work / backend)
            print(f"{backend}: {spent.processor:.0f} processor-seconds, {kilobytes / 1e6:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
