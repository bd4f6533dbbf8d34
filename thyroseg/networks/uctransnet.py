"""UCTransNet (Wang et al.): a U-Net whose skips pass through a transformer over channels.

Every skip is cut into the same grid of patches, and tokens are (B, patches, C). Each skip's
channels attend to the channels of all four. Dropout is left out.
"""

import torch
from timm.layers import Mlp
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.convolutions import build_conv_block, build_double_conv, descend
from thyroseg.settings.train import NetworkSettings

WIDTHS, PATCHES = (64, 128, 256, 512), (16, 8, 4, 2)
DECODER_WIDTHS = (256, 128, 64, 64)
ALL_CHANNELS = sum(WIDTHS)
LAYERS = HEADS = MLP_RATIO = 4


def by_head(tokens: Tensor) -> Tensor:
    """(B, patches, HEADS * C) to (B, HEADS, C, patches)."""
    return tokens.transpose(1, 2).unflatten(1, (HEADS, -1))


class ChannelQuery(nn.Module):
    """One skip's part of a layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, HEADS * width, bias=False))
        self.out = nn.Linear(width, width, bias=False)
        self.mlp = nn.Sequential(nn.LayerNorm(width), Mlp(width, MLP_RATIO * width))

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        similarity = by_head(self.query(tokens)) @ keys.transpose(2, 3) / ALL_CHANNELS**0.5
        context = F.instance_norm(similarity).softmax(-1) @ values
        tokens = tokens + self.out(context.mean(1).transpose(1, 2))
        return tokens + self.mlp(tokens)


class ChannelLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.keys_and_values = nn.Sequential(
            nn.LayerNorm(ALL_CHANNELS),
            nn.Linear(ALL_CHANNELS, 2 * HEADS * ALL_CHANNELS, bias=False),
        )
        self.queries = nn.ModuleList(map(ChannelQuery, WIDTHS))

    def forward(self, skips: list[Tensor]) -> list[Tensor]:
        keys, values = map(by_head, self.keys_and_values(torch.cat(skips, dim=-1)).chunk(2, dim=-1))
        return [
            query(tokens, keys, values) for query, tokens in zip(self.queries, skips, strict=True)
        ]


class Patches(nn.Module):
    """From a skip to its tokens, and back."""

    def __init__(self, width: int, patch: int, side: int) -> None:
        super().__init__()
        self.patch, self.side = patch, side
        self.embed = nn.Conv2d(width, width, patch, stride=patch)
        self.position = nn.Parameter(torch.zeros(1, side * side, width))
        self.norm = nn.LayerNorm(width)
        self.restore = build_conv_block(width, width, kernel=1)

    def to_tokens(self, skip: Tensor) -> Tensor:
        return self.embed(skip).flatten(2).transpose(1, 2) + self.position

    def to_map(self, tokens: Tensor) -> Tensor:
        grid = self.norm(tokens).transpose(1, 2).unflatten(2, (self.side, self.side))
        return F.interpolate(self.restore(grid), scale_factor=self.patch)


class CrossAttentionLevel(nn.Module):
    """Weighs the skip's channels by its own and the decoder's means, then merges as U-Net does."""

    def __init__(self, width: int, out_width: int) -> None:
        super().__init__()
        self.from_skip, self.from_decoder = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)
        self.merge = build_double_conv(2 * width, out_width)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        own, decoders = (maps.mean((2, 3), keepdim=True) for maps in (skip, coarse))
        weights = ((self.from_skip(own) + self.from_decoder(decoders)) / 2).sigmoid()
        return self.merge(torch.cat([skip * weights, F.interpolate(coarse, scale_factor=2)], dim=1))


class UcTransNet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        deeper = map(build_double_conv, WIDTHS, (*WIDTHS[1:], WIDTHS[-1]), strict=False)
        self.downs = nn.ModuleList([build_conv_block(settings.channels, WIDTHS[0]), *deeper])
        side = settings.image_size // PATCHES[0]
        self.patches = nn.ModuleList(
            Patches(*pair, side) for pair in zip(WIDTHS, PATCHES, strict=True)
        )
        self.transformer = nn.Sequential(*(ChannelLayer() for _ in range(LAYERS)))
        self.levels = nn.ModuleList(
            map(CrossAttentionLevel, WIDTHS[::-1], DECODER_WIDTHS, strict=False)
        )
        self.head = nn.Conv2d(DECODER_WIDTHS[-1], 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        *skips, features = descend(self.downs, images)
        cutters = [module for module in self.patches if isinstance(module, Patches)]
        tokens = self.transformer(
            [cut.to_tokens(skip) for cut, skip in zip(cutters, skips, strict=True)]
        )
        for level in self.levels:
            features = level(features, skips.pop() + cutters.pop().to_map(tokens.pop()))
        return self.head(features)
