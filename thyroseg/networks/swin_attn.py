"""Paper B: a Swin encoder, and a transposed-convolution decoder with attention gates on the skips.

Where the paper is silent or offers a choice:
- the gate uses ReLU inside, and its gamma is learned from 1;
- a skip is merged by concatenation and a 1x1 convolution, which fits the stated 88 M parameters;
- the last step to full size is bilinear, and one logit stands for the two under softmax.
"""

import torch
from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import build_conv_block, upsample
from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.settings.train import NetworkSettings

WIDTH = 256


class AttentionGate(nn.Module):
    """Scales the skip x by `gamma * sigmoid(psi(relu(Wx x + Wg g + b)) + b_psi)`."""

    def __init__(self, skip_width: int, gating_width: int) -> None:
        super().__init__()
        inner = gating_width // 2
        self.from_skip = nn.Conv2d(skip_width, inner, 1, bias=False)
        self.from_gating = nn.Conv2d(gating_width, inner, 1)
        self.psi = nn.Conv2d(inner, 1, 1)
        self.gamma = nn.Parameter(torch.ones(1))

    def forward(self, skip: Tensor, gating: Tensor) -> Tensor:
        attention = self.psi((self.from_skip(skip) + self.from_gating(gating)).relu()).sigmoid()
        return skip * (self.gamma * attention)


class GatedLevel(nn.Module):
    def __init__(self, coarse_width: int, skip_width: int, gated: bool) -> None:
        super().__init__()
        self.up = nn.Sequential(
            nn.ConvTranspose2d(coarse_width, WIDTH, 2, 2, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(inplace=True),
        )
        self.gate = AttentionGate(skip_width, WIDTH) if gated else None
        self.merge = build_conv_block(WIDTH + skip_width, WIDTH, kernel=1)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        features = self.up(coarse)
        if self.gate is not None:
            skip = self.gate(skip, features)
        return self.merge(torch.cat([features, skip], dim=1))


class SwinAttn(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder = build_timm_features(settings, img_size=settings.image_size)
        deepest, *skips = reversed(self.encoder.feature_info.channels())
        self.levels = nn.ModuleList(
            GatedLevel(coarse, skip, settings.switches["gates"])
            for coarse, skip in zip((deepest, WIDTH, WIDTH), skips, strict=True)
        )
        self.head = nn.Conv2d(WIDTH, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        features, *skips = (stage.permute(0, 3, 1, 2) for stage in reversed(self.encoder(images)))
        for level, skip in zip(self.levels, skips, strict=True):
            features = level(features, skip)
        # A 1x1 head commutes with bilinear upsampling, and costs a sixteenth before it.
        return upsample(self.head(features), 4)
