"""Live answers for programs that own their audio loop."""

from collections.abc import Callable

import numpy as np
import soxr

from arasid.audio.files import check_format
from arasid.audio.samples import SampleReader, Samples
from arasid.errors import require
from arasid.naming.answers import Answer
from arasid.naming.pipeline import Live
from arasid.util.arrays import RATE


class AnswerStream:
    """One signal, pushed in pieces of any length by one thread at a time. The answers do not depend on the pieces."""

    def __init__(self, begin: Callable[[int], Live], rate: int, channels: int | None) -> None:
        check_format(rate, 1 if channels is None else channels)
        self._begin, self._rate, self._reader, self._closed = begin, rate, SampleReader(channels), False
        self._live: Live | None = None
        self._resampler: soxr.ResampleStream | None = None

    def push(self, samples: Samples) -> list[Answer]:
        """The answers that these samples complete. Their `start` and `end` count seconds from the first push."""
        require(not self._closed, "this stream is closed; open another with Home.stream")
        if not len(block := self._reader.read(samples)):
            return []
        if not self._live:
            self._live = self._begin(block.shape[1])
            if self._rate != RATE:
                self._resampler = soxr.ResampleStream(self._rate, RATE, block.shape[1], dtype="float32")
        return self._live.push(self._resampler.resample_chunk(block) if self._resampler else block)

    def close(self) -> list[Answer]:
        """The remaining answers. The voices that were remembered are forgotten."""
        live, self._live, self._closed = self._live, None, True
        if not live:
            return []
        rest = np.zeros((0, self._reader.channels or 1), np.float32)
        return live.push(self._resampler.resample_chunk(rest, last=True) if self._resampler else rest) + live.pause()
