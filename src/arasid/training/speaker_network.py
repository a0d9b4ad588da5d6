"""The built-in speaker network in PyTorch: a thin residual network over time and frequency, then one over time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from arasid.training.layers import Residual, convolution, flatten_bands

BANDS, EMBEDDING_SIZE = 80, 192
DEPTH_BELOW_PEAK = 14  # nepers of power, so that digital silence looks like ordinary quiet
CENTRE_SPREAD, CENTRE_SCALE, BATCH_SCALE = 0.2, 24, 12


def floored(frames: Tensor) -> Tensor:
    """Log-mel frames (clips, time, bands) as one map (clips, 1, time, bands), each band about its own mean."""
    frames = torch.maximum(frames, frames.amax(dim=1, keepdim=True) - DEPTH_BELOW_PEAK)
    return (frames - frames.mean(dim=1, keepdim=True)).unsqueeze(1)


class SpeakerNetwork(nn.Module):
    """Convolving across frequency lets a few hundred speakers teach what holds at any pitch and tract length."""

    def __init__(self, maps: int, channels: int) -> None:
        super().__init__()
        relu = nn.ReLU(inplace=True)
        self.planes = nn.Sequential(
            convolution(1, maps, (5, 5), (2, 2)),
            relu,
            convolution(maps, 2 * maps, (3, 3), (1, 2)),
            relu,
            convolution(2 * maps, 3 * maps, (3, 3), (2, 1)),
            relu,
            Residual(convolution(3 * maps, 3 * maps, (3, 3))),
            convolution(3 * maps, 4 * maps, (3, 3), (1, 2)),
            relu,
            Residual(convolution(4 * maps, 4 * maps, (3, 3))),
        )
        self.frames = nn.Sequential(
            convolution(4 * maps * BANDS // 8, channels, (1, 1)),
            relu,
            Residual(convolution(channels, channels, (1, 3))),
            Residual(convolution(channels, channels, (1, 3), dilation=2)),
        )
        self.wide = nn.Sequential(convolution(channels, 3 * channels, (1, 1)), relu)
        self.gate = nn.Linear(channels, 1, bias=False)
        nn.init.zeros_(self.gate.weight)
        self.head = nn.Sequential(
            nn.Linear(6 * channels, EMBEDDING_SIZE, bias=False), nn.BatchNorm1d(EMBEDDING_SIZE, affine=False)
        )

    def forward(self, frames: Tensor) -> Tensor:
        """From log-mel frames (clips, time, `BANDS`) to (clips, `EMBEDDING_SIZE`)."""
        hidden = self.frames(flatten_bands(self.planes(floored(frames))))
        # A slow, bounded gate passes over pauses. Softmax attention fixes on single frames, and stalls the start.
        weights = torch.sigmoid(0.1 * self.gate(hidden.squeeze(2).transpose(1, 2))).transpose(1, 2)
        weights, wide = weights / weights.sum(dim=2, keepdim=True), self.wide(hidden).squeeze(2).transpose(1, 2)
        mean = weights @ wide
        deviation = ((weights @ wide.square() - mean.square()).clamp(min=0) + 1e-4).sqrt()
        return self.head(torch.cat([mean, deviation], dim=2).flatten(1))


class MarginLoss(nn.Module):
    """Additive-margin softmax against each class's centre, and against the batch, which holds each class twice.

    The second teaches from the first step, when no centre is in its place. Its negatives share a clip's channel.
    """

    def __init__(self, classes: int, margin: float) -> None:
        super().__init__()
        self.centres, self.margin = nn.Parameter(CENTRE_SPREAD * torch.randn(classes, EMBEDDING_SIZE)), margin

    def forward(self, embeddings: Tensor, classes: Tensor, partners: Tensor) -> Tensor:
        """From (clips, dimensions), each clip's class (clips,), and the other clip of that class (clips,)."""
        units = functional.normalize(embeddings)
        cosines = units @ functional.normalize(self.centres).T
        cosines = cosines - self.margin * functional.one_hot(classes, len(self.centres))
        no_rivals = (classes[:, None] == classes) & (functional.one_hot(partners, len(units)) == 0)
        within = (units @ units.T).masked_fill(no_rivals, -torch.inf)
        by_centres = functional.cross_entropy(CENTRE_SCALE * cosines, classes)
        return by_centres + functional.cross_entropy(BATCH_SCALE * within, partners)
