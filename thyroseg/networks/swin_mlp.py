"""Paper A: a U of Swin blocks at 1/4 and 1/8, and tokenized shifted MLPs at 1/16 and 1/32.

The paper gives no sizes. Ours: widths 64 to 512, two blocks a level, window 8, and UNeXt's shift
(five channel groups moved by -2..+2, zero padded) with a 3x3 depthwise kernel.
Tensors are (B, H, W, C).
"""

import torch
from timm.layers import PatchEmbed
from timm.models.swin_transformer import PatchMerging
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.swin import DecoderLevel, ExpandingHead, build_swin_pair
from thyroseg.settings.train import NetworkSettings

WIDTHS = (64, 128, 256, 512)
SWIN_LEVELS = 2
WINDOW = 8
REACH = 2
HEIGHT_AXIS, WIDTH_AXIS = 1, 2


def shift_groups(tokens: Tensor, axis: int) -> Tensor:
    """Moves channel group k of five by k - 2 places along `axis`."""
    padding = (0, 0) * (3 - axis) + (REACH, REACH)
    groups = F.pad(tokens, padding).chunk(2 * REACH + 1, dim=-1)
    moved = [
        group.narrow(axis, 2 * REACH - k, tokens.shape[axis]) for k, group in enumerate(groups)
    ]
    return torch.cat(moved, dim=-1)


class TokenizedMlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.across = nn.Sequential(nn.Linear(width, width), nn.Linear(width, width))
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.down = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        mixed = self.across(shift_groups(tokens, WIDTH_AXIS))
        mixed = self.depthwise(mixed.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.norm(tokens + self.down(shift_groups(mixed, HEIGHT_AXIS)))


class SwinMlp(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()

        def blocks(level: int) -> nn.Module:
            if level < SWIN_LEVELS:
                return build_swin_pair(WIDTHS[level], settings.image_size // 4 >> level, WINDOW)
            return nn.Sequential(TokenizedMlp(WIDTHS[level]), TokenizedMlp(WIDTHS[level]))

        embedding = PatchEmbed(
            settings.image_size, 4, settings.channels, WIDTHS[0], nn.LayerNorm, output_fmt="NHWC"
        )
        entries = [embedding, *(PatchMerging(width) for width in WIDTHS[:-1])]
        self.downs = nn.ModuleList(
            nn.Sequential(entry, blocks(level)) for level, entry in enumerate(entries)
        )
        self.levels = nn.ModuleList(
            DecoderLevel(WIDTHS[level], blocks(level)) for level in (2, 1, 0)
        )
        self.head = ExpandingHead(WIDTHS[0])

    def forward(self, images: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for down in self.downs:
            skips.append(down(skips[-1] if skips else images))
        tokens = skips.pop()
        for level in self.levels:
            tokens = level(tokens, skips.pop())
        return self.head(tokens)
