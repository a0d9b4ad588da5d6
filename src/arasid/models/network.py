"""A small time-delay network in numpy: convolutions over frames, mean and deviation over time, a linear layer."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arasid.storage.names import stored
from arasid.util.arrays import Array

VARIANCE_FLOOR = 1e-4


def contexts(frames: Array, width: int, stride: int) -> Array:
    """Each output frame's input frames side by side. Shapes are (clips, time, channels)."""
    clips, _, channels = frames.shape
    windows = sliding_window_view(frames.reshape(clips, -1), width * channels, axis=1)
    return np.ascontiguousarray(windows[:, :: stride * channels])


def pool(frames: Array) -> Array:
    """Mean and deviation over time: (clips, time, channels) to (clips, 2 x channels)."""
    mean = frames.mean(axis=1)
    variance = np.einsum("btc,btc->bc", frames, frames) / frames.shape[1] - mean**2
    return np.hstack([mean, np.sqrt(np.maximum(variance, 0) + VARIANCE_FLOOR)])


@stored("layer", "width stride weights bias")
@dataclass(frozen=True)
class Layer:
    """A convolution and a rectifier. Batch normalisation is folded into the weights."""

    width: int
    stride: int
    weights: Array
    bias: Array


@stored("network", "layers weights bias")
@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]
    weights: Array
    bias: Array

    @property
    def shortest_input(self) -> int:
        frames = 2
        for layer in reversed(self.layers):
            frames = (frames - 1) * layer.stride + layer.width
        return frames

    def hidden(self, clips: Array) -> Array:
        """The last convolution's frames. Clips that are too short are repeated."""
        if clips.shape[1] < self.shortest_input:
            clips = clips[:, np.arange(self.shortest_input) % clips.shape[1]]
        for layer in self.layers:
            inputs = contexts(clips, layer.width, layer.stride)
            outputs = inputs.reshape(-1, inputs.shape[2]) @ layer.weights + layer.bias
            clips = np.maximum(outputs, 0, out=outputs).reshape(*inputs.shape[:2], -1)
        return clips

    def head(self, hidden: Array) -> Array:
        """From `hidden`'s frames to (clips, outputs)."""
        return pool(hidden) @ self.weights + self.bias

    def __call__(self, clips: Array) -> Array:
        """From (clips, time, features) to (clips, outputs)."""
        return self.head(self.hidden(clips))
