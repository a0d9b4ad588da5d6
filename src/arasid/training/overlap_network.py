"""Trains the network of ARASID's overlap detector, and folds it into the arrays that a model stores."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from arasid.models.network import VARIANCE_FLOOR, Layer, Network
from arasid.training.fitting import Schedule, fit
from arasid.training.overlap import BATCH, OverlapSettings, training_batch
from arasid.util.arrays import Array, seeded

SHAPE = ((3, 1, 128), (3, 2, 96), (3, 1, 96), (1, 1, 96))
"""Each convolution's width, stride and channels."""
FEWEST_STEPS = 300  # with a hundred, a small corpus's recall hangs on the seed


class OverlapNetwork(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for width, stride, channels in SHAPE:
            layer = nn.Conv2d(features, channels, (1, width), (1, stride), bias=False)
            self.layers.extend([layer, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)])
            features = channels
        self.head = nn.Linear(2 * features, 2)

    def forward(self, clips: Tensor) -> Tensor:
        """From (clips, time, features) to the logits (clips, 2) of one voice and of several."""
        variance, mean = torch.var_mean(self.layers(clips[:, None].permute(0, 3, 1, 2)), dim=(2, 3), correction=0)
        return self.head(torch.cat([mean, (variance + VARIANCE_FLOOR).sqrt()], dim=1))

    def folded(self) -> Network:
        """The same function, in evaluation mode."""

        def arrays(layer: nn.Module) -> tuple[Array, Array]:
            weights, bias = (own.detach() for own in layer.parameters())
            return np.ascontiguousarray(weights.movedim(1, -1).flatten(1).T), bias.numpy()

        modules: list[Any] = list(self.layers)
        fused = map(fuse_conv_bn_eval, modules[::3], modules[1::3])
        layers = (Layer(width, stride, *arrays(own)) for (width, stride, _), own in zip(SHAPE, fused, strict=True))
        return Network(tuple(layers), *arrays(self.head))


def fit_network(features: Array, settings: OverlapSettings, checkpoint: Path) -> Network:
    """From what `examples` gives."""
    torch.manual_seed(0)
    network = OverlapNetwork(features.shape[2])
    schedule = Schedule(max(FEWEST_STEPS, settings.num_epochs * len(features) // BATCH), 4e-3, checkpoint)
    fit(network, nn.CrossEntropyLoss(), lambda step: training_batch(features, seeded("overlap batch", step)), schedule)
    return network.folded()
