"""Trains the built-in system's speaker network."""

from pathlib import Path

from arasid import storage
from arasid.recipe.data.conf import read_conf
from arasid.recipe.engine.step import making
from arasid.recipe.products.shards import read_shard, shard_files
from arasid.training.builtin import NetworkSettings, fit_network


def run(examples: Path, network: Path, *, config: Path, opts: str = "") -> None:
    settings = read_conf(config, NetworkSettings, opts)
    shards, labels = zip(*map(read_shard, shard_files(examples)), strict=True)
    with making("train_network", network, [examples, config], settings) as step:
        storage.save(step.output, fit_network(shards, labels, settings))
