"""A thin decoder that adds each skip in, where a U-Net would concatenate it."""

from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import build_conv_block, upsample

# Most pixels are background; starting there saves the first steps.
BACKGROUND_LOGIT = -2.0


class AdditiveLevel(nn.Module):
    def __init__(self, coarse_width: int, skip_width: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse_width, width, 1) if coarse_width != width else nn.Identity()
        self.lateral = build_conv_block(skip_width, width, kernel=1)
        self.mix = build_conv_block(width, width)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.mix(upsample(self.narrow(coarse), 2) + self.lateral(skip))


def build_logit_head(width: int) -> nn.Conv2d:
    """Builds a 1x1 convolution that starts by calling everything background."""
    head = nn.Conv2d(width, 1, 1)
    assert head.bias is not None
    nn.init.constant_(head.bias, BACKGROUND_LOGIT)
    return head
