"""Swin decoder parts. Tensors are (B, H, W, C), as in timm's Swin."""

import torch
from timm.models.swin_transformer import SwinTransformerBlock
from torch import Tensor, nn

HEAD_WIDTH = 32


def build_swin_pair(width: int, side: int, window: int) -> nn.Sequential:
    """Builds a block on plain windows, then one on windows shifted by half."""
    return nn.Sequential(
        *(
            SwinTransformerBlock(
                width, (side, side), width // HEAD_WIDTH, window_size=window, shift_size=shift
            )
            for shift in (0, window // 2)
        )
    )


class PatchExpansion(nn.Module):
    """Each token becomes `factor` x `factor` tokens of `out_width` channels."""

    def __init__(self, width: int, out_width: int, factor: int = 2) -> None:
        super().__init__()
        self.factor = factor
        self.expand = nn.Linear(width, factor * factor * out_width, bias=False)
        self.norm = nn.LayerNorm(out_width)

    def forward(self, tokens: Tensor) -> Tensor:
        batch, height, width, _ = tokens.shape
        patches = self.expand(tokens).view(batch, height, width, self.factor, self.factor, -1)
        tiled = patches.transpose(2, 3).reshape(
            batch, height * self.factor, width * self.factor, -1
        )
        return self.norm(tiled)


class DecoderLevel(nn.Module):
    """Expands to twice the size, joins the skip by concatenation and a linear layer, refines."""

    def __init__(self, width: int, blocks: nn.Module) -> None:
        super().__init__()
        self.expansion = PatchExpansion(2 * width, width)
        self.join = nn.Linear(2 * width, width)
        self.blocks = blocks

    def forward(self, tokens: Tensor, skip: Tensor) -> Tensor:
        return self.blocks(self.join(torch.cat([self.expansion(tokens), skip], dim=-1)))


class ExpandingHead(nn.Module):
    """Tokens at 1/4 to (B, 1, S, S) logits."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width), PatchExpansion(width, width, factor=4), nn.Linear(width, 1)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(tokens).permute(0, 3, 1, 2)
