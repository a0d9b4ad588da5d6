"""Audio as a home takes it in: a file or an array, read for enrolment or streamed for identification."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from arasid.arrays import RATE, Array, pieces
from arasid.audio.files import LOUDEST, Stream, open_audio
from arasid.conversation.channels import clearest
from arasid.errors import require
from arasid.frontend.quality import measure_quality

Source: TypeAlias = str | Path | Array
"""An audio file, or 16 kHz samples shaped (samples,) or (samples, channels)."""

LONGEST_RECORDING_S = 1800
CLIPPED_SHARE = 0.002


def name_of(source: Source) -> str:
    return "the recording" if isinstance(source, np.ndarray) else str(source)


def open_source(source: Source) -> Stream:
    """Blocks at the package's rate."""
    if not isinstance(source, np.ndarray):
        return open_audio(Path(source))
    require(
        source.ndim in (1, 2) and (np.abs(source) < LOUDEST).all(), "samples must be finite, in one or two dimensions"
    )
    audio = source[:, None] if source.ndim == 1 else source
    full_scale = np.iinfo(audio.dtype).max + 1 if audio.dtype.kind == "i" else 1
    blocks = (block.astype(np.float32) / full_scale for block in pieces(audio, 5 * RATE))
    return Stream(RATE, audio.shape[1], len(audio) / RATE, blocks)


@dataclass(frozen=True)
class Recording:
    name: str
    samples: Array
    speech_seconds: float

    @property
    def clipped(self) -> bool:
        """Speech seldom comes near its own peak, unless the peak is a ceiling. Resampling leaves ripples above one."""
        centred = self.samples - self.samples.mean()  # a DC offset is no clipping, but may cause it on one side
        sides = np.abs(centred), centred, -centred
        return any(np.mean(side > 0.93 * np.quantile(side, 0.9999)) > CLIPPED_SHARE for side in sides)


def read_recording(source: Source) -> Recording:
    """The clearest channel, and how much speech it holds."""
    stream, name = open_source(source), name_of(source)
    too_long = f"{name} is over {LONGEST_RECORDING_S // 60} minutes long; one or two are enough"
    audio, channel = stream.at_most(LONGEST_RECORDING_S, too_long).read(), 0
    if stream.channels > 1:
        channel = next((ranked[0][0] for ranked in map(clearest, pieces(audio, 60 * RATE)) if ranked), 0)
    samples = np.ascontiguousarray(audio[:, channel])
    return Recording(name, samples, sum(measure_quality(piece).speech_seconds for piece in pieces(samples, 60 * RATE)))
