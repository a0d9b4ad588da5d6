"""Trains the overlap detector on mixtures of background speakers, and sets its thresholds on held-out ones."""

from functools import partial
from pathlib import Path

import numpy as np

from arasid.frontend.overlap import OverlapDetector
from arasid.models.network import Network
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.data.speakers import Cast, casts, total_seconds, training_utterances
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.storage import folders
from arasid.training.overlap import OverlapSettings, examples, single_voice_logits
from arasid.util.arrays import Array
from arasid.util.extras import needing_extra

with needing_extra("training a network", "train"):
    from arasid.training.overlap_network import fit_network


def make_examples(cast: Cast) -> Array:
    """Shaped (examples, frames, filters); the odd ones are overlapped."""
    return examples(*cast.assemble(max(10, cast.examples // 15), 90), cast.examples)


def try_single_voices(network: Network, cast: Cast) -> Array:
    """Logits (examples, threshold lengths)."""
    return single_voice_logits(network, *cast.assemble(max(10, cast.examples // 8)), cast.examples)


def run(
    data: Path,
    held_out: Path,
    detector: Path,
    *,
    launcher: Launcher,
    config: Path,
    opts: str = "",
    noise: Path | None = None,
) -> None:
    settings, utterances = read_conf(config, OverlapSettings, opts), training_utterances(data, held_out)
    with making("train_overlap", detector, [data, held_out, noise, config], settings, launcher) as step:
        count = min(settings.num_examples, round(2 * total_seconds(utterances)))
        features = np.concatenate(list(step.jobs.map("mix", make_examples, casts("overlap", utterances, count, noise))))
        network = fit_network(features, settings, step.scratch / "checkpoint.pt")
        checks = casts("overlap thresholds", read_data_dir(held_out), max(100, count // 10), noise)
        logits = np.concatenate(list(step.jobs.map("thresholds", partial(try_single_voices, network), checks)))
        thresholds = np.quantile(logits, 1 - settings.false_rate, axis=0)
        folders.save(step.output, OverlapDetector(network, tuple(thresholds.tolist())))
