"""CGNet (Wu et al.) with 3 and 21 context-guided blocks. It predicts at 1/8."""

import torch
from timm.layers import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.convolutions import upsample
from thyroseg.settings.train import NetworkSettings

GLOBAL_WIDTH = 8


def build_norm_prelu(width: int) -> nn.Sequential:
    """Builds BatchNorm and PReLU."""
    return nn.Sequential(nn.BatchNorm2d(width, eps=1e-3), nn.PReLU(width))


def build_conv_prelu(in_width: int, width: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """Builds a convolution, BatchNorm and PReLU."""
    return nn.Sequential(
        nn.Conv2d(in_width, width, kernel, stride, kernel // 2, bias=False), build_norm_prelu(width)
    )


class JointContext(nn.Module):
    """A local and a dilated depthwise view of the input, side by side."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.views = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=rate, dilation=rate, groups=width, bias=False)
            for rate in (1, dilation)
        )
        self.activate = build_norm_prelu(2 * width)

    def forward(self, features: Tensor) -> Tensor:
        return self.activate(torch.cat([view(features) for view in self.views], dim=1))


class Stage(nn.Module):
    """Halves the size. Gives its first and its last block's features, concatenated."""

    def __init__(self, in_width: int, width: int, depth: int, dilation: int) -> None:
        super().__init__()
        self.first = nn.Sequential(
            build_conv_prelu(in_width, width, 3, stride=2),
            JointContext(width, dilation),
            nn.Conv2d(2 * width, width, 1, bias=False),
            SqueezeExcite(width, rd_channels=GLOBAL_WIDTH),
        )
        self.residuals = nn.ModuleList(
            nn.Sequential(
                build_conv_prelu(width, width // 2, 1),
                JointContext(width // 2, dilation),
                SqueezeExcite(width, rd_channels=GLOBAL_WIDTH),
            )
            for _ in range(depth - 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        first = last = self.first(features)
        for residual in self.residuals:
            last = last + residual(last)
        return torch.cat([first, last], dim=1)


class CgNet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        channels = settings.channels
        self.stem = nn.Sequential(
            build_conv_prelu(channels, 32, 3, stride=2),
            build_conv_prelu(32, 32, 3),
            build_conv_prelu(32, 32, 3),
        )
        self.stages = nn.ModuleList(
            nn.Sequential(
                build_norm_prelu(in_width + channels),
                Stage(in_width + channels, width, depth, dilation),
            )
            for in_width, width, depth, dilation in ((32, 64, 3, 2), (128, 128, 21, 4))
        )
        self.head = nn.Sequential(build_norm_prelu(256), nn.Conv2d(256, 1, 1, bias=False))

    def forward(self, images: Tensor) -> Tensor:
        features = self.stem(images)
        for stage in self.stages:
            images = F.avg_pool2d(images, 3, stride=2, padding=1)
            features = stage(torch.cat([features, images], dim=1))
        return upsample(self.head(features), 8)
