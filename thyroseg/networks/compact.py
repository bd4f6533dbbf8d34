"""The default: a pretrained encoder and a thin additive decoder that stops at 1/4."""

from torch import Tensor, nn

from thyroseg.networks.blocks.additive import AdditiveLevel, build_logit_head
from thyroseg.networks.blocks.convolutions import build_conv_block, upsample
from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.networks.blocks.fast_convnext import build_fast_convnext
from thyroseg.settings.train import NetworkSettings

STAGES = 4  # At 1/4 to 1/32. Some encoders also give one at 1/2.
WIDTHS = (96, 64, 32)


class Compact(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        is_convnext = str(settings.encoder).startswith("convnext")
        build = build_fast_convnext if is_convnext else build_timm_features
        self.encoder = build(settings, drop_path_rate=settings.drop_path)
        deepest, *skips = reversed(self.encoder.feature_info.channels()[-STAGES:])
        self.top = build_conv_block(deepest, WIDTHS[0], kernel=1)
        self.levels = nn.ModuleList(
            map(AdditiveLevel, (WIDTHS[0], *WIDTHS), skips, WIDTHS, strict=False)
        )
        self.head = build_logit_head(WIDTHS[-1])

    def forward(self, images: Tensor) -> Tensor:
        deepest, *skips = reversed(self.encoder(images)[-STAGES:])
        features = self.top(deepest)
        for level, skip in zip(self.levels, skips, strict=True):
            features = level(features, skip)
        return upsample(self.head(features), 4)
