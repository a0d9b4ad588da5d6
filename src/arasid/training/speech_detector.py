"""Trains the detector that tells, for each frame, whether nobody, one person or several are speaking."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from arasid.audio.synthetic import SyntheticVoice
from arasid.diarization.sound import BINS, FRAME, spectra_of
from arasid.diarization.speech import SpeechDetector
from arasid.errors import require
from arasid.rooms.noise import excerpt
from arasid.training.examples import FAR_SHARE, Studio
from arasid.training.fitting import Schedule, fit, to_onnx
from arasid.training.layers import Residual, convolution, flatten_bands
from arasid.training.sounds import any_sound
from arasid.training.voices import spoken_frames
from arasid.util.arrays import RATE, Array, pick, seeded

SCENES, SCENE_FRAMES = 16, (75, 100, 125, 175)
SPEECHLESS_SHARE, SOUND_SHARE, OVERLAP_SHARE = 0.2, 0.3, 0.35
QUIET_SHARE = 0.35  # of phrases: people sit at other distances, and lower their voices
SYNTHETIC_SHARE = 0.03  # the toy corpus's voices must pass for speech
CHANNELS, DYNAMIC_RANGE = 64, 3e-4


@dataclass(frozen=True)
class DetectorSettings:
    num_steps: int = 2000
    learning_rate: float = 0.006
    num_rooms: int = 600
    num_sounds: int = 1500

    def __post_init__(self) -> None:
        require(min(self.num_steps, self.num_rooms, self.num_sounds) >= 1, "the numbers of things start at 1")
        require(self.learning_rate > 0, "learning-rate must be above 0")


class SpeechNetwork(nn.Module):
    """It hears 0.8 s each way, in spectra fine enough to show a second voice's harmonics."""

    def __init__(self) -> None:
        super().__init__()
        relu = nn.ReLU(inplace=True)
        sizes = (2, 8), (8, 16), (16, 24), (24, 24)
        self.planes = nn.Sequential(*(own for size in sizes for own in (convolution(*size, (3, 5), (1, 2)), relu)))
        self.frames = nn.Sequential(
            convolution(24 * (BINS // 16), CHANNELS, (1, 1)),
            relu,
            *(Residual(convolution(CHANNELS, CHANNELS, (1, 3), dilation=reach)) for reach in (1, 2, 4, 8, 1)),
            nn.Conv2d(CHANNELS, 3, 1),
        )

    def forward(self, spectra: Tensor) -> Tensor:
        """From magnitudes (clips, time, `BINS`) to logits (clips, talkers from 0 to 2, time)."""
        levels = torch.log(spectra[..., 1:] + DYNAMIC_RANGE * spectra.amax(dim=(1, 2), keepdim=True) + 1e-9)
        views = [levels - levels.mean(dim=1, keepdim=True), levels - levels.mean(dim=(1, 2), keepdim=True)]
        return self.frames(flatten_bands(self.planes(torch.stack(views, dim=3).permute(0, 3, 1, 2)))).squeeze(2)


def _phrase(studio: Studio, rng: np.random.Generator, speaker: int, frames: int) -> Array:
    if speaker < 0:
        return SyntheticVoice.named(speaker).speak(frames * FRAME / RATE, rng.random())
    return studio.voices.say(speaker, rng.uniform(0.88, 1.15), rng, frames * FRAME)


def _talk(studio: Studio, rng: np.random.Generator, frames: int) -> tuple[Array, Array]:
    """Two people's dry tracks (2, samples), and whether each speaks in each frame (2, frames)."""
    tracks, speaking = np.zeros((2, frames * FRAME), np.float32), np.zeros((2, frames), bool)
    people = -rng.integers(1, 10**6, 2) if rng.random() < SYNTHETIC_SHARE else studio.voices.draw_group(rng, 2)
    talker, free = 0, [0, 0]
    start = max(0, int(rng.uniform(-0.7, 0.7) * frames))
    while start + 6 < frames:
        end = min(frames, start + int(rng.uniform(8, 110)))
        phrase = _phrase(studio, rng, people[talker], end - start)
        level_db = rng.uniform(-24, -4) if rng.random() < QUIET_SHARE else rng.uniform(-4, 6)
        tracks[talker, start * FRAME : end * FRAME] = phrase * 10 ** (level_db / 20) / (phrase.std() + 1e-9)
        spoken = start + np.flatnonzero(spoken_frames(phrase))
        speaking[talker, spoken.min(initial=end) : spoken.max(initial=start) + 1] = True
        free[talker], at_once = end, rng.random() < OVERLAP_SHARE
        talker = 1 - talker if at_once else int(rng.integers(2))
        start = max(free[talker], start + 2, int(end + (rng.uniform(-70, -5) if at_once else rng.uniform(0, 45))))
    return tracks, speaking


def scene(studio: Studio, sounds: Sequence[Array], rng: np.random.Generator, frames: int) -> tuple[Array, Array]:
    """Samples (samples,) of talk, other sounds or both in a random home, and each frame's number of talkers."""
    count, far, speechless = frames * FRAME, rng.random() < FAR_SHARE, rng.random() < SPEECHLESS_SHARE
    tracks, speaking = (np.zeros((0, count)), np.zeros((0, frames))) if speechless else _talk(studio, rng, frames)
    sources = [own for own in tracks if own.any()]
    if speechless or rng.random() < SOUND_SHARE:
        sound, busy = excerpt(pick(rng, sounds), rng, count), np.repeat(speaking.any(axis=0), FRAME)
        # It stays under the speech, or is as loud as speech in the pauses.
        under, between = 10 ** (rng.uniform(-28, -5) / 20), 10 ** (rng.uniform(-12, 4) / 20)
        steady = not speechless and rng.random() < 0.6
        sources.append(sound * np.float32(under if steady else between) * (1 if steady else ~busy))
    heard = np.zeros(count, np.float32)
    for dry in sources:
        wet = studio.augmenter.through(dry, rng, far=far)
        heard += wet * (dry.std() / (wet.std() + 1e-9))
    noise, snr_db = studio.augmenter.noise(rng, count), rng.uniform(4, 36) if far else rng.uniform(12, 60)
    heard += noise * np.float32(10 ** (-snr_db / 20) / (noise.std() + 1e-6))
    return heard, speaking.sum(axis=0).astype(np.int64)


def draw_batch(studio: Studio, sounds: Sequence[Array], step: int) -> tuple[Array, Array]:
    """Spectra (scenes, frames, bins), and the numbers of talkers (scenes, frames)."""
    rng = seeded("speech batch", step)
    frames = pick(rng, SCENE_FRAMES)
    heard, talkers = zip(*(scene(studio, sounds, rng, frames) for _ in range(SCENES)), strict=True)
    return spectra_of(np.transpose(heard)), np.stack(talkers)


def fit_detector(
    studio: Studio, recordings: Sequence[Array], settings: DetectorSettings, checkpoint: Path, threads: int = 1
) -> SpeechDetector:
    """`recordings` hold no speech."""
    torch.manual_seed(0)
    rng, network = seeded("sounds"), SpeechNetwork()
    sounds = [any_sound(rng, 6 * RATE, recordings) for _ in range(settings.num_sounds)]
    schedule = Schedule(settings.num_steps, settings.learning_rate, checkpoint, threads)
    fit(network, nn.CrossEntropyLoss(), partial(draw_batch, studio, sounds), schedule)
    return SpeechDetector(to_onnx(network, BINS))
