"""Trains the built-in system's speaker network."""

from pathlib import Path

from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.room_sets import read_recordings
from arasid.recipe.engine.step import making
from arasid.recipe.products.voices import read_voices
from arasid.storage import folders
from arasid.training.examples import Studio
from arasid.util.extras import needing_extra

with needing_extra("training a network", "train"):
    from arasid.training.builtin import NetworkSettings, fit_network


def run(
    examples: Path, network: Path, *, config: Path, opts: str = "", noise: Path | None = None, num_threads: int = 1
) -> None:
    settings, voices = read_conf(config, NetworkSettings, opts), read_voices(examples)
    with making("train_network", network, [examples, noise, config], settings) as step:
        studio = Studio.draw(voices, "studio", settings.num_rooms, read_recordings(noise))
        folders.save(step.output, fit_network(studio, settings, step.scratch / "checkpoint.pt", num_threads))
