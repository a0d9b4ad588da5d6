"""Samples as callers hold them: integers or floats, in a list or an array, either way up."""

import array
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from arasid.audio.files import LOUDEST, MOST_CHANNELS, Stream, check_format, resampled
from arasid.errors import ArasidError, require
from arasid.util.arrays import RATE, Array, pieces

Samples: TypeAlias = ArrayLike
"""Shaped (samples,), (samples, channels) or (channels, samples)."""

HEADROOM = 4  # a mix of a few 16-bit signals is still on the 16-bit scale
SHAPES = "(samples,), (samples, channels) or (channels, samples)"
RAW_BYTES = "raw bytes are ambiguous; say what they hold, as in numpy.frombuffer(data, '<i2') for 16-bit samples"


def _is_raw(samples: object) -> bool:
    """Whether these are bytes of no stated type, which numpy would take for 8-bit samples."""
    if isinstance(samples, list | tuple):
        return bool(samples) and not isinstance(samples[0], list | tuple) and _is_raw(samples[0])
    if isinstance(samples, np.ndarray | np.generic | array.array):
        return False
    try:
        with memoryview(samples) as view:  # type: ignore[arg-type]
            return view.itemsize == 1 and view.format != "b"
    except TypeError:
        return False


class SampleReader:
    """Takes one signal, whole or in pieces. The first piece settles its channels, and its first sound the scale."""

    def __init__(self, channels: int | None = None) -> None:
        self.channels, self._full_scale, self._time_axis = channels, 0.0, -1

    def read(self, samples: Samples) -> Array:
        """A float32 copy shaped (samples, channels), on a full scale of 1."""
        require(not _is_raw(samples), RAW_BYTES)
        try:
            values = np.asarray(samples)
        except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, or a tensor that numpy may not see
            raise ArasidError(f"samples must be an array shaped {SHAPES} ({error})") from None
        require(values.dtype.kind in "iuf", f"samples must be integers or floats, not {values.dtype.name}")
        require(values.ndim in (1, 2), f"samples must be shaped {SHAPES}, not {values.shape}")
        if not values.size:
            return np.zeros((0, self.channels or 1), np.float32)
        return self._scaled(self._upright(values))

    def _upright(self, values: Array) -> Array:
        shape = values.shape if values.ndim == 2 else (len(values), 1)
        axes = [axis for axis in (0, 1)[: values.ndim] if shape[1 - axis] <= MOST_CHANNELS]
        require(axes, f"samples shaped {shape} have over {MOST_CHANNELS} channels, whichever way they are read")
        axes = [axis for axis in axes if self.channels in (None, shape[1 - axis])]
        require(axes, f"samples shaped {values.shape} do not have the {self.channels} channel(s) that were expected")
        if len(axes) == 2 and shape != (1, 1):
            require(self._time_axis >= 0, f"samples shaped {shape} are ambiguous: either axis could be the channels")
            axes = [self._time_axis]
        self.channels, self._time_axis = shape[1 - axes[0]], axes[0]
        return values.reshape(shape).T if axes[0] else values.reshape(shape)

    def _scaled(self, values: Array) -> Array:
        kind, bits = values.dtype.kind, 8 * values.dtype.itemsize
        peak = max(float(values.max()), -float(values.min()))
        require(kind != "u" or bits == 8, f"{values.dtype.name} samples have an ambiguous zero; give signed ones")
        require(kind != "f" or peak < LOUDEST, "samples must be finite, and on a full scale of 1")
        require(peak <= 2**32, "integers of over 32 bits have an ambiguous scale; give floats on a full scale of 1")
        audio = values.astype(np.float32, order="C")
        if kind == "u":
            audio -= 128
        if kind != "f" and bits <= 16:
            audio /= 2 ** (bits - 1)
        elif kind != "f" and peak:
            # A wide type says nothing of the depth: 16-bit values in a list become int64. Level names nobody.
            self._full_scale = self._full_scale or next(2.0**n for n in (15, 23, 31) if peak <= HEADROOM * 2**n)
            audio /= self._full_scale
        return audio


def open_samples(samples: Samples, rate: int = RATE) -> Stream:
    """A whole signal at `rate` Hz, as blocks at the package's rate."""
    audio = SampleReader().read(samples)
    channels = audio.shape[1]
    check_format(rate, channels)
    blocks = resampled(pieces(audio, round(5 * rate)), rate, channels)
    return Stream(RATE, channels, len(audio) / rate, filter(len, blocks))
