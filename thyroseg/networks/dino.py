"""A DINOv2 encoder, and `compact`'s kind of decoder over a small convolutional stem.

DINOv2's 14-pixel patches are resampled to 16, so that the tokens lie at 1/16.
"""

import torch
from torch import Tensor, nn

from thyroseg.networks.blocks.additive import AdditiveLevel, build_logit_head
from thyroseg.networks.blocks.convolutions import build_conv_block, upsample
from thyroseg.networks.blocks.encoders import build_timm_model
from thyroseg.settings.train import NetworkSettings

PATCH = 16
TAPPED_BLOCKS = (2, 5, 8, 11)


class Dino(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder = build_timm_model(
            settings,
            img_size=settings.image_size,
            patch_size=PATCH,
            drop_path_rate=settings.drop_path,
        )
        tapped_width = len(TAPPED_BLOCKS) * self.encoder.embed_dim
        self.top = nn.Sequential(
            build_conv_block(tapped_width, 128, kernel=1), build_conv_block(128, 128)
        )
        self.quarter = nn.Sequential(_build_halving(settings.channels, 16), _build_halving(16, 32))
        self.eighth = _build_halving(32, 64)
        self.levels = nn.ModuleList([AdditiveLevel(128, 64, 64), AdditiveLevel(64, 32, 32)])
        self.head = build_logit_head(32)

    def forward(self, images: Tensor) -> Tensor:
        taps = self.encoder.forward_intermediates(
            images, indices=list(TAPPED_BLOCKS), norm=True, intermediates_only=True
        )
        features, quarter = self.top(torch.cat(taps, dim=1)), self.quarter(images)
        for level, skip in zip(self.levels, (self.eighth(quarter), quarter), strict=True):
            features = level(features, skip)
        return upsample(self.head(features), 4)


def _build_halving(in_channels: int, width: int) -> nn.Sequential:
    """Builds a convolution block that halves the size."""
    convolution = nn.Conv2d(in_channels, width, 3, stride=2, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))
