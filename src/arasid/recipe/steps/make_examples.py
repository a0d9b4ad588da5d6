"""Writes the built-in system's training examples: background speakers at several speeds, in random homes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from arasid.arrays import Array
from arasid.errors import require
from arasid.recipe.conf import read_conf
from arasid.recipe.datadir import by_speaker
from arasid.recipe.jobs import Launcher, chunks
from arasid.recipe.speakers import Cast, training_utterances
from arasid.recipe.step import making
from arasid.training.builtin import ExampleSettings, examples

SPEAKERS_A_SHARD = 14
SECONDS_A_SPEAKER = 600


def shard_files(folder: Path) -> Sequence[Path]:
    files = sorted(folder.resolve().glob("shards/*.frames.npy"))
    require(files, f"{folder} has no examples; run steps/make_examples.sh")
    return files


def read_shard(path: Path) -> tuple[Array, Array]:
    """The examples, mapped and not read, and a label for each that no other shard uses."""
    return np.load(path, mmap_mode="r"), np.load(path.with_name(path.name.replace("frames", "labels")))


def write_shard(settings: ExampleSettings, folder: Path, cast: Cast) -> None:
    voices, scenes, rng = cast.assemble(round(30 * settings.density) + 5, SECONDS_A_SPEAKER)
    made = [
        (f"{cast.name} {n} {speed}", frames)
        for n, voice in enumerate(voices)
        for speed, frames in examples(voice, scenes, rng, settings)
    ]
    np.save(folder / f"{cast.name}.frames.npy", np.stack([frames for _, frames in made]))
    np.save(folder / f"{cast.name}.labels.npy", np.array([label for label, _ in made]))


def run(
    data: Path,
    held_out: Path,
    folder: Path,
    *,
    launcher: Launcher,
    config: Path,
    opts: str = "",
    noise: Path | None = None,
) -> None:
    settings = read_conf(config, ExampleSettings, opts)
    people = list(by_speaker(training_utterances(data, held_out)).values())
    with making("make_examples", folder, [data, held_out, noise, config], settings, launcher) as step:
        count = len(chunks(people, SPEAKERS_A_SHARD))
        (step.output / "shards").mkdir(exist_ok=True)
        casts = [Cast(f"{n:04d}", people[n::count], 0, noise) for n in range(count)]
        step.jobs.map("examples", partial(write_shard, settings, step.output / "shards"), casts)
