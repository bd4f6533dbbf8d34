"""CPFNet (Feng et al.): ResNet-34, pyramid guidance on the skips, scale-aware fusion at the bottom.

Each of the two fusion steps has its own weights; Gong et al.'s version uses the first's twice.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.convolutions import build_conv_block, upsample
from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.settings.train import NetworkSettings

DILATIONS = (1, 2, 4)
HEAD_WIDTH = 32


class PyramidGuidance(nn.Module):
    """Fuses one stage with all deeper ones, through a separable dilated convolution for each."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        width, joined = widths[0], widths[0] * len(widths)
        self.entries = nn.ModuleList(build_conv_block(stage, width) for stage in widths)
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(
                    joined, joined, 3, padding=2**k, dilation=2**k, groups=joined, bias=False
                ),
                nn.BatchNorm2d(joined),
                build_conv_block(joined, width, kernel=1),
            )
            for k in range(len(widths))
        )
        self.out = nn.Sequential(nn.Conv2d(joined, width, 1, bias=False), nn.BatchNorm2d(width))

    def forward(self, stages: list[Tensor]) -> Tensor:
        aligned = [upsample(entry(stages[k]), 2**k) for k, entry in enumerate(self.entries)]
        joined = torch.cat(aligned, dim=1)
        return self.out(torch.cat([branch(joined) for branch in self.branches], dim=1))


class ScaleAwareFusion(nn.Module):
    """One 3x3 kernel at three dilations, mixed at each pixel by softmax weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shared = nn.Conv2d(width, width, 3, bias=False)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _ in DILATIONS)
        self.choosers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(2 * width, width, 1),
                nn.ReLU(),
                nn.Conv2d(width, width // 2, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(width // 2, 2, 3, padding=1),
                nn.Softmax(dim=1),
            )
            for _ in DILATIONS[1:]
        )
        self.gamma = nn.Parameter(torch.zeros(1))
        self.out = build_conv_block(width, width, kernel=1)

    def forward(self, features: Tensor) -> Tensor:
        fused, *wider = (
            norm(F.conv2d(features, self.shared.weight, padding=rate, dilation=rate))
            for norm, rate in zip(self.norms, DILATIONS, strict=True)
        )
        for choose, scale in zip(self.choosers, wider, strict=True):
            keep, take = choose(torch.cat([fused, scale], dim=1)).chunk(2, dim=1)
            fused = keep * fused + take * scale
        return self.out((self.gamma * fused + (1 - self.gamma) * features).relu())


def build_rise(width: int, out_width: int, refine: bool) -> nn.Sequential:
    """Builds a decoder level that doubles the size."""
    return nn.Sequential(
        build_conv_block(width, width) if refine else nn.Identity(),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        build_conv_block(width, out_width, kernel=1),
    )


class CpfNet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder = build_timm_features(settings)
        widths = self.encoder.feature_info.channels()
        self.fusion = ScaleAwareFusion(widths[4])
        self.guides = nn.ModuleList(PyramidGuidance(widths[level:]) for level in (3, 2, 1))
        self.rises = nn.ModuleList(
            build_rise(widths[level + 1], widths[level], refine=level < 3) for level in (3, 2, 1)
        )
        self.last_rise = build_rise(widths[1], widths[0], refine=True)
        self.head = nn.Sequential(
            build_rise(widths[0], HEAD_WIDTH, refine=False),
            build_conv_block(HEAD_WIDTH, HEAD_WIDTH),
            nn.Conv2d(HEAD_WIDTH, 1, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        stages = self.encoder(images)
        features = self.fusion(stages[4])
        for level, up, guide in zip((3, 2, 1), self.rises, self.guides, strict=True):
            features = (up(features) + guide(stages[level:])).relu()
        return self.head(self.last_rise(features) + stages[0])
