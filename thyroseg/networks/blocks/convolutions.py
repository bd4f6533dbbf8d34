"""The plain parts of convolutional encoders and decoders."""

from torch import Tensor, nn
from torch.nn import functional as F


def conv_norm_relu(in_channels: int, out_channels: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def upsample(features: Tensor, factor: int) -> Tensor:
    return F.interpolate(features, scale_factor=factor, mode="bilinear")


def double_conv(in_channels: int, width: int) -> nn.Sequential:
    return nn.Sequential(conv_norm_relu(in_channels, width), conv_norm_relu(width, width))


def descend(stages: nn.ModuleList, images: Tensor) -> list[Tensor]:
    """A U-Net encoder: each stage's output, fine to coarse, with max pooling between stages."""
    maps: list[Tensor] = []
    for stage in stages:
        maps.append(stage(F.max_pool2d(maps[-1], 2) if maps else images))
    return maps
