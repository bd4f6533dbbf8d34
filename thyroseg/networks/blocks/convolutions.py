"""The plain parts of convolutional encoders and decoders."""

from torch import Tensor, nn
from torch.nn import functional as F


def build_conv_block(in_channels: int, out_channels: int, kernel: int = 3) -> nn.Sequential:
    """Builds a convolution, BatchNorm and ReLU."""
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def upsample(features: Tensor, factor: int) -> Tensor:
    """Enlarges (B, C, H, W) features bilinearly."""
    return F.interpolate(features, scale_factor=factor, mode="bilinear")


def build_double_conv(in_channels: int, width: int) -> nn.Sequential:
    """Builds U-Net's pair of 3x3 convolution blocks."""
    return nn.Sequential(build_conv_block(in_channels, width), build_conv_block(width, width))


def descend(stages: nn.ModuleList, images: Tensor) -> list[Tensor]:
    """Runs a U-Net encoder, and gives each stage's output, fine to coarse."""
    maps: list[Tensor] = []
    for stage in stages:
        maps.append(stage(F.max_pool2d(maps[-1], 2) if maps else images))
    return maps
