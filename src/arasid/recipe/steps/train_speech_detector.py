"""Trains the detector of speech and overlap that homes without pyannote's network use."""

from pathlib import Path

from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.room_sets import read_recordings
from arasid.recipe.engine.step import making
from arasid.recipe.products.voices import read_voices
from arasid.storage import folders
from arasid.training.examples import Studio
from arasid.training.sounds import set_aside
from arasid.util.extras import needing_extra

with needing_extra("training a network", "train"):
    from arasid.training.speech_detector import DetectorSettings, fit_detector


def run(
    examples: Path, detector: Path, *, config: Path, opts: str = "", noise: Path | None = None, num_threads: int = 1
) -> None:
    settings, voices = read_conf(config, DetectorSettings, opts), read_voices(examples)
    with making("train_speech_detector", detector, [examples, noise, config], settings) as step:
        noises, _ = set_aside(read_recordings(noise))
        studio = Studio.draw(voices, "detector", settings.num_rooms, noises)
        folders.save(step.output, fit_detector(studio, noises, settings, step.scratch / "checkpoint.pt", num_threads))
