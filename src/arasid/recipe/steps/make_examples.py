"""Writes the speech that the built-in networks draw their examples from: each speaker's, with three vocal tracts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from arasid.errors import require
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import Utterance, by_speaker, data_dirs_in
from arasid.recipe.data.speakers import joined_audio, training_utterances
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.voices import write_voice
from arasid.training.voices import TRACT_SCALES, scale_formants, without_pauses
from arasid.util.arrays import RATE, chunks, pieces

SPEAKERS_A_JOB = 14


@dataclass(frozen=True)
class ExampleSettings:
    seconds_each: float = 600
    """Of a speaker's speech are used, at most."""

    def __post_init__(self) -> None:
        require(self.seconds_each >= 5, "seconds-each must be 5 or more")


def write_voices(settings: ExampleSettings, folder: Path, people: Sequence[tuple[int, int, list[Utterance]]]) -> None:
    for corpus, speaker, utterances in people:
        samples = joined_audio(utterances, settings.seconds_each)
        if len(samples) >= RATE and len(speech := without_pauses(samples)) >= RATE:
            parts = pieces(speech, 5 * RATE)
            write_voice(folder, corpus, speaker, np.hstack([scale_formants(part, TRACT_SCALES) for part in parts]))


def run(
    data: Path,
    held_out: Path,
    folder: Path,
    *,
    launcher: Launcher,
    config: Path,
    opts: str = "",
    corpora: Path | None = None,
    held_out_corpora: Path | None = None,
) -> None:
    settings, sources = read_conf(config, ExampleSettings, opts), list[tuple[Path, Path | None]]([(data, held_out)])
    sources += [(own, held_out_corpora and held_out_corpora / own.name) for own in data_dirs_in(corpora)]
    people = [
        (corpus, speaker, own)
        for corpus, source in enumerate(sources)
        for speaker, own in enumerate(by_speaker(training_utterances(*source)).values())
    ]
    with making("make_examples", folder, [*(p for pair in sources for p in pair), config], settings, launcher) as step:
        step.jobs.map("voices", partial(write_voices, settings, step.output), chunks(people, SPEAKERS_A_JOB))
