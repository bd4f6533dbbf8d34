"""Swin-Unet (Cao et al.): Swin-T cut to two blocks a stage, and its mirror image as the decoder."""

from copy import deepcopy

from torch import Tensor, nn

from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.networks.blocks.swin import DecoderLevel, ExpandingHead
from thyroseg.settings.train import NetworkSettings

DEPTH = 2


class SwinUnet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder = build_timm_features(settings, img_size=settings.image_size)
        widths = self.encoder.feature_info.channels()
        stages = [self.encoder[f"layers_{index}"] for index in range(len(widths))]
        for stage in stages:
            stage.blocks = stage.blocks[:DEPTH]
        self.norm = nn.LayerNorm(widths[-1])
        # Copying the blocks puts the pretrained weights in the decoder too.
        self.levels = nn.ModuleList(
            DecoderLevel(widths[index], deepcopy(stages[index].blocks)) for index in (2, 1, 0)
        )
        self.head = ExpandingHead(widths[0])

    def forward(self, images: Tensor) -> Tensor:
        deepest, *skips = reversed(self.encoder(images))
        tokens = self.norm(deepest)
        for level, skip in zip(self.levels, skips, strict=True):
            tokens = level(tokens, skip)
        return self.head(tokens)
