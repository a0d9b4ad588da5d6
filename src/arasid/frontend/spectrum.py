"""Frames and their spectra."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from arasid.frontend.settings import FrontEnd
from arasid.util.arrays import Array

BLOCK = 128  # frames at a time, so that the work stays in the processor's cache


def frames_of(samples: Array, size: int, hop: int) -> Array:
    """A view of every whole frame along the last axis."""
    *outer, count = samples.shape
    shape, step = (*outer, max(0, (count - size) // hop + 1), size), samples.strides[-1]
    return as_strided(samples, shape, (*samples.strides[:-1], hop * step, step), writeable=False)


def power_of(spectrum: Array) -> Array:
    """Squared magnitudes, of the same shape."""
    magnitudes = np.abs(spectrum)
    return np.square(magnitudes, out=magnitudes)


def _transform(padded: Array) -> Array:
    """The real FFT over its length. numpy keeps to float32 only when it scales, and scipy's is slow to import."""
    return np.fft.rfft(padded, norm="forward")


def windowed_spectra(frames: Array, window: Array, fft_size: int) -> Array:
    """Complex spectra (..., fft_size / 2 + 1) of frames (..., window)."""
    padded = np.zeros((*frames.shape[:-1], fft_size), np.float32)
    np.multiply(frames, (fft_size * window).astype(np.float32), out=padded[..., : len(window)])
    return _transform(padded)


@cache
def _windows(kind: str, size: int, fft_size: int) -> Array:
    """A whole block of them, padded, so that windowing is one long loop."""
    window = np.hamming(size) if kind == "hamming" else np.hanning(size) ** 0.85
    return np.tile(np.pad(fft_size * window, (0, fft_size - size)), (BLOCK, 1)).astype(np.float32)


def used_bins(settings: FrontEnd) -> slice:
    spacing = settings.sample_frequency / settings.fft_size
    return slice(int(settings.low_freq / spacing), int(settings.top_frequency / spacing) + 1)


def spectrum_blocks(samples: Array, settings: FrontEnd) -> Iterator[Array]:
    """Complex spectra of the pre-emphasised frames over the filter bank's band. Linear in `samples`."""
    size, hop, emphasis = settings.window_samples, settings.hop_samples, settings.preemphasis_coefficient
    windows, bins = _windows(settings.window_type, size, settings.fft_size), used_bins(settings)
    emphasised = np.empty(len(samples), np.float32)
    np.multiply(samples[:-1], -emphasis, out=emphasised[1:])
    emphasised[:1] = 0
    emphasised += samples
    raw, frames = frames_of(samples, size, hop), frames_of(emphasised, size, hop)
    kaldi = settings.style == "kaldi"
    offsets = (1 - emphasis) / size * np.einsum("ij->i", raw) if kaldi else raw[:0, 0]
    first = (1 - emphasis) * raw[:, 0]  # HTK and Kaldi emphasise inside each frame
    buffer = np.zeros((BLOCK, settings.fft_size), np.float32)
    for start in range(0, max(1, len(frames)), BLOCK):
        rows = slice(start, start + BLOCK)
        block = buffer[: len(first[rows])]
        block[:, :size] = frames[rows]
        block[:, 0] = first[rows]
        if kaldi:
            block -= offsets[rows, None]
        block *= windows[: len(block)]
        yield _transform(block)[:, bins]


def frame_power(samples: Array, settings: FrontEnd, *, centred: bool = False) -> Array:
    """Each frame's mean square; `centred` takes the frame's own mean off first."""
    size = settings.window_samples
    frames = frames_of(samples, size, settings.hop_samples)
    power = np.vecdot(frames, frames) / size
    if centred:
        means = np.einsum("ij->i", frames) / size
        power -= np.square(means)
        offset = power < np.square(means)  # where that difference has lost its precision
        power[offset] = frames[offset].var(axis=1)
    return power
