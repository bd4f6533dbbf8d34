"""SGUNet (Pan et al.): a bilinear U-Net whose one-channel maps are fused from coarse to fine.

It uses ReLU where Gong et al.'s version has LeakyReLU.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.convolutions import build_double_conv, descend, upsample
from thyroseg.settings.train import NetworkSettings

DOWN, UP = (64, 128, 256, 512, 512), (256, 128, 64, 64)


class SgUnet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.downs = nn.ModuleList(
            map(build_double_conv, (settings.channels, *DOWN), DOWN, strict=False)
        )
        merged_widths = (2 * skip_width for skip_width in reversed(DOWN[:-1]))
        self.ups = nn.ModuleList(map(build_double_conv, merged_widths, UP, strict=False))
        self.first_map = nn.Conv2d(DOWN[-1], 1, 1)
        self.maps = nn.ModuleList(nn.Conv2d(width, 1, 1) for width in UP)
        self.fusions = nn.ModuleList(nn.Conv2d(2, 1, 1) for _ in UP)

    def forward(self, images: Tensor) -> Tensor:
        *skips, features = descend(self.downs, images)
        guide = self.first_map(features)
        for up, to_map, fuse in zip(self.ups, self.maps, self.fusions, strict=True):
            features = up(torch.cat([skips.pop(), upsample(features, 2)], dim=1))
            guide = fuse(torch.cat([to_map(features), F.interpolate(guide, scale_factor=2)], dim=1))
        return guide
