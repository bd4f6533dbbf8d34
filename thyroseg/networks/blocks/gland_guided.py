"""The frame of TRFE-Net and TRFE+: one U-Net encoder, a gland decoder and a nodule decoder."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import descend
from thyroseg.networks.heads import Heads

WIDTHS = (64, 128, 256, 512, 1024)
RISING = tuple(reversed(WIDTHS[:-1]))
Block = Callable[[int, int], nn.Module]


class Level(nn.Module):
    def __init__(self, width: int, block: Block) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(2 * width, width, 2, 2)
        self.merge = block(2 * width, width)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.merge(torch.cat([self.up(coarse), skip], dim=1))


class GlandGuided(nn.Module):
    """Each guide takes one level's nodule features, its gland features and the gland logits."""

    # Unless a guide reads the gland logits.
    only_in_training = ("share_head", "gland_head", f"gland_levels.{len(RISING) - 1}.")

    def __init__(
        self,
        channels: int,
        block: Block,
        guides: Sequence[nn.Module],
        nodule_head: nn.Module,
        share_head: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.downs = nn.ModuleList(map(block, (channels, *WIDTHS), WIDTHS, strict=False))
        self.gland_levels = nn.ModuleList(Level(width, block) for width in RISING)
        self.nodule_levels = nn.ModuleList(Level(width, block) for width in RISING)
        self.guides = nn.ModuleList(guides)
        self.gland_head = nn.Conv2d(WIDTHS[0], 1, 1)
        self.nodule_head, self.share_head = nodule_head, share_head

    def forward(self, images: Tensor) -> Tensor:
        return self.heads(images).nodule

    def heads(self, images: Tensor) -> Heads:
        deepest, *skips = reversed(descend(self.downs, images))
        glands = [deepest]
        for level, skip in zip(self.gland_levels, skips, strict=True):
            glands.append(level(glands[-1], skip))
        gland_logits = self.gland_head(glands[-1])
        nodule = deepest
        for depth, (level, skip) in enumerate(zip(self.nodule_levels, skips, strict=True)):
            nodule = level(nodule, skip)
            if depth < len(self.guides):
                nodule = self.guides[depth](nodule, glands[depth + 1], gland_logits)
        size = None if self.share_head is None else self.share_head(deepest.mean((2, 3)))[:, 0]
        return Heads(self.nodule_head(nodule), gland_logits, size)
