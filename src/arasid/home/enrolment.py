"""Checks on a name and on recordings before they join a home."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, get_args

import numpy as np

from arasid.arrays import RATE, Array, pieces
from arasid.audio.files import open_audio, resampled
from arasid.errors import require
from arasid.frontend.quality import measure_quality
from arasid.home.household import clearest
from arasid.scoring.decision import Decision

Source: TypeAlias = str | Path | Array
"""An audio file, or 16 kHz samples between -1 and 1."""

FEWEST_SECONDS, ENOUGH_SECONDS = 3, 20
LONGEST_RECORDING_S, MOST_SPEECH_S = 1800, 1800
MOST_MEMBERS, LONGEST_NAME = 200, 100
CLIPPED_SHARE = 0.002
REVERBERANT_RT60 = 0.5


def clean_name(name: str) -> str:
    """One spelling however the accents were typed. Case is kept: ANN and ann are two people."""
    return unicodedata.normalize("NFC", name).strip()


def check_name(name: str) -> None:
    require(0 < len(name) <= LONGEST_NAME, f"a name needs 1 to {LONGEST_NAME} characters")
    printable = all(unicodedata.category(letter) not in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    require(printable, f"the name {name!r} holds a control character, or is not UTF-8")
    require(name not in get_args(Decision), f"{name!r} is one of the answers, so it cannot be a name")


@dataclass(frozen=True)
class Recording:
    name: str
    samples: Array
    speech_seconds: float
    clipped: bool


def read_recording(source: Source) -> Recording:
    """The clearest channel of a file, and how much speech it holds."""
    name = "the recording" if isinstance(source, np.ndarray) else str(source)
    too_long = f"{name} is longer than {LONGEST_RECORDING_S // 60} minutes; a minute or two is enough"
    if isinstance(source, np.ndarray):
        require(
            source.ndim in (1, 2) and np.isfinite(source).all(), "samples must be finite, shaped (samples[, channels])"
        )
        require(len(source) <= LONGEST_RECORDING_S * RATE, too_long)
        rate, blocks = RATE, iter([(source[:, None] if source.ndim == 1 else source).astype(np.float32)])
        channels = source.shape[1] if source.ndim == 2 else 1
    else:
        stream = open_audio(Path(source))
        require(stream.seconds <= LONGEST_RECORDING_S, too_long)
        rate, blocks, channels = stream.rate, stream.blocks, stream.channels
    audio = np.concatenate([np.zeros((0, channels), np.float32), *resampled(blocks, rate, channels)])
    ranked = (
        clearest(audio[len(audio) // 2 :][: 60 * RATE] if len(audio) > 120 * RATE else audio) if channels > 1 else []
    )
    samples = np.ascontiguousarray(
        audio[:, ranked[0][0] if ranked else audio.var(axis=0).argmax() if len(audio) else 0]
    )
    seconds = sum(measure_quality(piece).speech_seconds for piece in pieces(samples, 60 * RATE))
    return Recording(name, samples, seconds, seconds > 0 and _is_clipped(samples))


def _is_clipped(samples: Array) -> bool:
    """Speech seldom comes near its own peak, unless the peak is a ceiling. Resampling leaves ripples above one."""
    sizes = np.abs(samples)
    return bool(np.mean(sizes > 0.93 * np.quantile(sizes, 0.9999)) > CLIPPED_SHARE)
