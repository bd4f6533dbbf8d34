"""TransUNet (Chen et al.): a ResNet-50 and ViT-B hybrid, with three of the ResNet's maps as skips.

It starts from random weights, as it did for its published result on TN3K.
"""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import build_conv_block, build_double_conv, upsample
from thyroseg.settings.train import NetworkSettings

VIT_WIDTH, NECK_WIDTH = 768, 512
WIDTHS, SKIP_WIDTHS = (256, 128, 64, 16), (512, 256, 64, 0)


class TransUnet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder: Any = timm.create_model(
            "vit_base_r50_s16_224",
            img_size=settings.image_size,
            in_chans=settings.channels,
            num_classes=0,
            class_token=False,
            global_pool="",
        )
        self.neck = build_conv_block(VIT_WIDTH, NECK_WIDTH)
        joined = map(sum, zip((NECK_WIDTH, *WIDTHS), SKIP_WIDTHS, strict=False))
        self.levels = nn.ModuleList(map(build_double_conv, joined, WIDTHS, strict=False))
        self.head = nn.Conv2d(WIDTHS[-1], 1, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        vit, resnet = self.encoder, self.encoder.patch_embed.backbone
        skips = [resnet.stem.norm(resnet.stem.conv(images))]
        skips.append(resnet.stages[0](resnet.stem.pool(skips[0])))
        skips.append(resnet.stages[1](skips[1]))
        grid = vit.patch_embed.proj(resnet.stages[2](skips[2]))
        tokens = vit.norm(vit.blocks(grid.flatten(2).transpose(1, 2) + vit.pos_embed))
        features = self.neck(tokens.transpose(1, 2).reshape(grid.shape))
        for level in self.levels:
            features = upsample(features, 2)
            features = level(torch.cat([features, skips.pop()], dim=1) if skips else features)
        return self.head(features)
