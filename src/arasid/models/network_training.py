"""Back-propagation and optimisers for `Network`, so that training needs nothing beyond numpy."""

import logging
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from arasid.arrays import Array
from arasid.models.network import Layer, Network, contexts, pool

log = logging.getLogger(__name__)


class Loss(Protocol):
    parameters: list[Array]

    def __call__(self, outputs: Array, labels: Array) -> tuple[float, Array, list[Array]]:
        """The mean loss, and its gradients for the outputs and for `parameters`."""


def _cross_entropy(logits: Array, labels: Array) -> tuple[float, Array]:
    shares = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -50))
    shares /= shares.sum(axis=1, keepdims=True)
    rows = np.arange(len(labels))
    loss = float(-np.log(shares[rows, labels]).mean())
    shares[rows, labels] -= 1
    return loss, shares / len(labels)


class CrossEntropy:
    def __init__(self) -> None:
        self.parameters: list[Array] = []

    def __call__(self, outputs: Array, labels: Array) -> tuple[float, Array, list[Array]]:
        """From outputs (clips, classes) and labels (clips,)."""
        return *_cross_entropy(outputs, labels), []


class MarginSoftmax:
    """Additive-margin softmax over cosines, which makes the outputs embeddings to compare by angle."""

    def __init__(self, classes: int, size: int, margin: float, scale: float, rng: np.random.Generator) -> None:
        self.parameters = [0.05 * rng.standard_normal((classes, size), np.float32)]
        self.margin, self.scale = margin, scale

    def __call__(self, outputs: Array, labels: Array) -> tuple[float, Array, list[Array]]:
        """From embeddings (clips, dimensions) and labels (clips,)."""
        lengths = [np.linalg.norm(side, axis=1, keepdims=True) for side in (outputs, self.parameters[0])]
        embeddings, centres = outputs / lengths[0], self.parameters[0] / lengths[1]
        cosines = embeddings @ centres.T
        cosines[np.arange(len(labels)), labels] -= self.margin
        loss, slope = _cross_entropy(self.scale * cosines, labels)

        def along_sphere(gradient: Array, unit: Array, length: Array) -> Array:
            return self.scale * (gradient - unit * (gradient * unit).sum(axis=1, keepdims=True)) / length

        for_centres = along_sphere(slope.T @ embeddings, centres, lengths[1])
        return loss, along_sphere(slope @ centres, embeddings, lengths[0]), [for_centres]


class _NormalisedLinear:
    """A matrix product and batch normalisation."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.weights = rng.standard_normal((inputs, outputs), np.float32) * float(inputs**-0.5)
        self.gain, self.bias = np.ones(outputs, np.float32), np.zeros(outputs, np.float32)
        self.parameters = [self.weights, self.gain, self.bias]
        self.mean, self.variance = np.zeros(outputs, np.float32), np.ones(outputs, np.float32)

    def forward(self, inputs: Array) -> Array:
        centred = inputs @ self.weights
        mean = np.ones(len(centred), np.float32) @ centred / len(centred)
        centred -= mean
        variance = np.einsum("ij,ij->j", centred, centred) / len(centred) + 1e-5
        self.mean += 0.02 * (mean - self.mean)
        self.variance += 0.02 * (variance - self.variance)
        self._inputs, self._centred, self._scale = inputs, centred, variance**-0.5
        outputs = centred * (self.gain * self._scale)
        outputs += self.bias
        return outputs

    def backward(self, slope: Array, *, through: bool) -> tuple[Array, list[Array]]:
        for_bias = np.ones(len(slope), np.float32) @ slope
        for_gain = np.einsum("ij,ij->j", slope, self._centred) * self._scale
        self._centred *= for_gain * self._scale / len(slope)
        slope -= self._centred
        slope -= for_bias / len(slope)
        factor = self.gain * self._scale
        for_inputs = slope @ (self.weights * factor).T if through else slope
        return for_inputs, [(self._inputs.T @ slope) * factor, for_gain, for_bias]

    def folded(self) -> tuple[Array, Array]:
        factor = self.gain / np.sqrt(self.variance)
        return self.weights * factor, self.bias - self.mean * factor


class _Adam:
    def __init__(self, parameter: Array) -> None:
        self.first, self.second, self.steps = np.zeros_like(parameter), np.zeros_like(parameter), 0

    def direction(self, gradient: Array) -> Array:
        self.steps += 1
        self.first += 0.1 * (gradient - self.first)
        self.second += 0.01 * (np.square(gradient) - self.second)
        return (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps) * self.first / np.sqrt(self.second + 1e-16)


class _Muon:
    """Momentum with its singular values evened out (Jordan et al., 2024). It needs far fewer steps than Adam here."""

    def __init__(self, parameter: Array) -> None:
        self.momentum = np.zeros_like(parameter)

    def direction(self, gradient: Array) -> Array:
        self.momentum *= 0.9
        self.momentum += gradient
        update = gradient + 0.9 * self.momentum
        tall = update if len(update) >= update.shape[1] else update.T
        tall = tall / (np.linalg.norm(tall) + 1e-12)
        for _ in range(4):  # Newton-Schulz
            gram = tall.T @ tall
            tall = 3.4445 * tall + tall @ (2.0315 * (gram @ gram.T) - 4.775 * gram)
        return 0.2 * len(tall) ** 0.5 * (tall if tall.shape == update.shape else tall.T)


class Trainer:
    """`shape` gives each convolution's width, stride and channels."""

    def __init__(
        self, inputs: int, shape: Sequence[tuple[int, int, int]], outputs: int, loss: Loss, rng: np.random.Generator
    ) -> None:
        sizes = [inputs] + [channels for _, _, channels in shape]
        self.shape, self.loss = shape, loss
        self.layers = [_NormalisedLinear(w * n, c, rng) for (w, _, c), n in zip(shape, sizes[:-1], strict=True)]
        self.head = _NormalisedLinear(2 * sizes[-1], outputs, rng)
        self.parameters = [p for layer in (*self.layers, self.head) for p in layer.parameters] + loss.parameters

    def gradients(self, clips: Array, labels: Array) -> tuple[float, list[Array]]:
        """The loss, and its gradient for each of `parameters`."""
        frames = [clips]
        for (width, stride, _), layer in zip(self.shape, self.layers, strict=True):
            inputs = contexts(frames[-1], width, stride)
            outputs = layer.forward(inputs.reshape(-1, inputs.shape[2]))
            frames.append(np.maximum(outputs, 0, out=outputs).reshape(*inputs.shape[:2], -1))
        pooled = pool(frames[-1])
        loss, slope, for_loss = self.loss(self.head.forward(pooled), labels)
        slope, gradients = self.head.backward(slope, through=True)
        (for_mean, for_deviation), (mean, deviation) = np.hsplit(slope / frames[-1].shape[1], 2), np.hsplit(pooled, 2)
        for_deviation /= deviation
        slope = frames[-1] * for_deviation[:, None]
        slope += (for_mean - mean * for_deviation)[:, None]
        for index in reversed(range(len(self.layers))):
            width, stride, channels = self.shape[index]
            slope *= frames[index + 1] > 0
            count = slope.shape[1]
            slope, for_layer = self.layers[index].backward(slope.reshape(-1, channels), through=index > 0)
            gradients = for_layer + gradients
            if index > 0:
                spread = slope.reshape(len(clips), count, width, -1)
                slope = np.zeros_like(frames[index])
                for tap in range(width):
                    slope[:, tap : tap + (count - 1) * stride + 1 : stride] += spread[:, :, tap]
        return loss, gradients + for_loss

    def fit(self, batch: Callable[[], tuple[Array, Array]], steps: int, rate: float, decay: float) -> Network:
        """A short warm-up, then the rate falls in a straight line to zero."""
        matrices = {id(layer.weights) for layer in (*self.layers, self.head) if min(layer.weights.shape) > 2}
        rules = [(_Muon if id(parameter) in matrices else _Adam)(parameter) for parameter in self.parameters]
        losses = []
        for step in range(1, steps + 1):
            loss, gradients = self.gradients(*batch())
            pace = rate * min(step / 30, 1, 1.4 * (1 - step / (steps + 1)))
            for parameter, gradient, rule in zip(self.parameters, gradients, rules, strict=True):
                if parameter.ndim == 2:
                    parameter *= 1 - pace * decay
                parameter -= pace * rule.direction(gradient)
            losses.append(loss)
            if step % max(1, steps // 10) == 0:
                log.info("step %d of %d: loss %.3f", step, steps, np.mean(losses))
                losses.clear()
        return self.network()

    def network(self) -> Network:
        pairs = zip(self.shape, self.layers, strict=True)
        return Network(tuple(Layer(w, s, *layer.folded()) for (w, s, _), layer in pairs), *self.head.folded())
