"""Audio as a home takes it in: a file or an array, read for enrolment or streamed for identification."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from arasid.audio.files import Stream, open_audio
from arasid.audio.samples import Samples, open_samples
from arasid.diarization.channels import clearest
from arasid.frontend.quality import measure_quality
from arasid.util.arrays import RATE, Array, pieces

Source: TypeAlias = str | Path | Samples | Stream
"""An audio file, samples, or a stream at the package's rate, which can be read only once."""

LONGEST_RECORDING_S = 1800
CLIPPED_SHARE = 0.002


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | PathLike) else "the recording"


def open_source(source: Source, rate: int = RATE) -> Stream:
    """Blocks at the package's rate. `rate` is that of samples, in Hz; a file states its own."""
    if isinstance(source, Stream):
        return source
    return open_audio(Path(source)) if isinstance(source, str | PathLike) else open_samples(source, rate)


@dataclass(frozen=True)
class SourceAudio:
    name: str
    samples: Array
    speech_seconds: float
    excerpt: bool = False
    """Joined from parts of the source, so that its times are not the source's."""

    @property
    def clipped(self) -> bool:
        """Speech seldom comes near its own peak, unless the peak is a ceiling. Resampling leaves ripples above one."""
        centred = self.samples - self.samples.mean()  # a DC offset is no clipping, but may cause it on one side
        sides = np.abs(centred), centred, -centred
        return any(np.mean(side > 0.93 * np.quantile(side, 0.9999)) > CLIPPED_SHARE for side in sides)


def read_source(source: Source, rate: int = RATE) -> SourceAudio:
    """The clearest channel, and how much speech it holds."""
    stream, name = open_source(source, rate), name_of(source)
    too_long = f"{name} is over {LONGEST_RECORDING_S // 60} minutes long; one or two are enough"
    audio, channel = stream.at_most(LONGEST_RECORDING_S, too_long).read(), 0
    if stream.channels > 1:
        channel = next((ranked[0][0] for ranked in map(clearest, pieces(audio, 60 * RATE)) if ranked), 0)
    samples = np.ascontiguousarray(audio[:, channel])
    return SourceAudio(
        name, samples, sum(measure_quality(piece).speech_seconds for piece in pieces(samples, 60 * RATE))
    )
