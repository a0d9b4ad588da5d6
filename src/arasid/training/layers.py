"""What the networks that we train are built from. Maps have four axes, and are stored channels last."""

from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """With batch normalisation. `dilation` is along the last axis."""
    padding = (kernel[0] // 2, dilation * (kernel[1] // 2))
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, maps: Tensor) -> Tensor:
        return self.layers(maps).add_(maps).relu_()


def flatten_bands(maps: Tensor) -> Tensor:
    """From (clips, channels, time, bands) to (clips, bands x channels, 1, time), which convolves faster than 1-D."""
    return maps.permute(0, 2, 3, 1).flatten(2).unsqueeze(1).permute(0, 3, 1, 2)
