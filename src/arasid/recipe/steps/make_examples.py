"""Writes the built-in system's training examples: background speakers at several speeds, in random homes."""

from functools import partial
from pathlib import Path

from arasid.arrays import chunks
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import by_speaker
from arasid.recipe.data.speakers import Cast, training_utterances
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.shards import write_shard
from arasid.training.builtin import ExampleSettings, examples

SPEAKERS_A_SHARD = 14
SECONDS_A_SPEAKER = 600


def make_shard(settings: ExampleSettings, folder: Path, cast: Cast) -> None:
    voices, augmenter, rng = cast.assemble(round(30 * settings.density) + 5, SECONDS_A_SPEAKER)
    made = [
        (f"{cast.name} {n} {speed}", frames)
        for n, voice in enumerate(voices)
        for speed, frames in examples(voice, augmenter, rng, settings)
    ]
    write_shard(folder, cast.name, made)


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
        casts = [Cast(f"{n:04d}", people[n::count], 0, noise) for n in range(count)]
        step.jobs.map("examples", partial(make_shard, settings, step.output), casts)
