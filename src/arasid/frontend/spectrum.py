"""Frames and their spectra."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from arasid.arrays import Array
from arasid.frontend.settings import FrontEnd

BLOCK = 256  # frames at a time, so that the work stays in the processor's cache


def frames_of(samples: Array, size: int, hop: int) -> Array:
    """A view of every whole frame."""
    if len(samples) < size:
        return np.zeros((0, size), samples.dtype)
    return sliding_window_view(samples, size)[::hop]


def power_of(spectrum: Array) -> Array:
    return np.square(spectrum.real) + np.square(spectrum.imag)


@cache
def _window(kind: str, size: int) -> Array:
    return (np.hamming(size) if kind == "hamming" else np.hanning(size) ** 0.85).astype(np.float32)


def used_bins(settings: FrontEnd) -> slice:
    spacing = settings.sample_frequency / settings.fft_size
    return slice(int(settings.low_freq / spacing), int(settings.top_frequency / spacing) + 1)


def short_time_spectrum(samples: Array, settings: FrontEnd) -> Array:
    """Complex spectra of the pre-emphasised frames over the filter bank's band. Linear in `samples`."""
    size, hop, emphasis = settings.window_samples, settings.hop_samples, settings.preemphasis_coefficient
    window, bins = _window(settings.window_type, size), used_bins(settings)
    raw = frames_of(samples, size, hop)
    emphasised = samples.copy()
    emphasised[1:] -= emphasis * samples[:-1]
    frames = frames_of(emphasised, size, hop)
    spectrum = np.empty((len(frames), bins.stop - bins.start), np.complex64)
    buffer = np.zeros((BLOCK, settings.fft_size), np.float32)
    for start in range(0, len(frames), BLOCK):
        rows = slice(start, start + BLOCK)
        block = buffer[: len(frames[rows])]
        body = block[:, :size]
        body[:] = frames[rows]
        body[:, 0] = (1 - emphasis) * raw[rows, 0]  # HTK and Kaldi emphasise inside each frame
        if settings.style == "kaldi":
            body -= (1 - emphasis) / size * np.einsum("ij->i", raw[rows])[:, None]
        body *= window
        spectrum[rows] = scipy.fft.rfft(block)[:, bins]
    return spectrum


def frame_power(samples: Array, settings: FrontEnd, *, centred: bool = False) -> Array:
    """Each frame's mean square; `centred` takes the frame's own mean off first."""
    frames = frames_of(samples, settings.window_samples, settings.hop_samples)
    if centred:
        frames = frames - frames.mean(axis=1, keepdims=True)
    return np.einsum("ij,ij->i", frames, frames) / settings.window_samples
