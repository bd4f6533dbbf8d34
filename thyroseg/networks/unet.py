"""U-Net, widths 64 to 1024. Unlike the 2015 paper's, it pads and uses BatchNorm."""

import torch
from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import build_double_conv, descend
from thyroseg.settings.train import NetworkSettings

WIDTHS = (64, 128, 256, 512, 1024)


class Unet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.downs = nn.ModuleList(
            map(build_double_conv, (settings.channels, *WIDTHS), WIDTHS, strict=False)
        )
        rising = list(reversed(WIDTHS[:-1]))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in rising)
        self.merges = nn.ModuleList(build_double_conv(2 * width, width) for width in rising)
        self.head = nn.Conv2d(WIDTHS[0], 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        *skips, features = descend(self.downs, images)
        for up, merge in zip(self.ups, self.merges, strict=True):
            features = merge(torch.cat([up(features), skips.pop()], dim=1))
        return self.head(features)
