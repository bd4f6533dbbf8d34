"""The default: a pretrained encoder and a thin additive decoder that stops at 1/4."""

from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import conv_norm_relu, upsample
from thyroseg.networks.blocks.encoders import timm_features
from thyroseg.networks.blocks.fast_convnext import fast_convnext
from thyroseg.settings.network import NetworkSettings

STAGES = 4  # At 1/4 to 1/32. Some encoders also give one at 1/2.
WIDTHS = (96, 64, 32)
# Most pixels are background; starting there saves the first steps.
BACKGROUND_LOGIT = -2.0


class AdditiveLevel(nn.Module):
    def __init__(self, coarse_width: int, skip_width: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse_width, width, 1) if coarse_width != width else nn.Identity()
        self.lateral = conv_norm_relu(skip_width, width, kernel=1)
        self.mix = conv_norm_relu(width, width)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.mix(upsample(self.narrow(coarse), 2) + self.lateral(skip))


class Compact(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        build = fast_convnext if str(settings.encoder).startswith("convnext") else timm_features
        self.encoder = build(settings, drop_path_rate=settings.drop_path)
        deepest, *skips = reversed(self.encoder.feature_info.channels()[-STAGES:])
        self.top = conv_norm_relu(deepest, WIDTHS[0], kernel=1)
        self.levels = nn.ModuleList(map(AdditiveLevel, (WIDTHS[0], *WIDTHS), skips, WIDTHS))
        self.head = nn.Conv2d(WIDTHS[-1], 1, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, BACKGROUND_LOGIT)

    def forward(self, images: Tensor) -> Tensor:
        deepest, *skips = reversed(self.encoder(images)[-STAGES:])
        features = self.top(deepest)
        for level, skip in zip(self.levels, skips, strict=True):
            features = level(features, skip)
        return upsample(self.head(features), 4)
