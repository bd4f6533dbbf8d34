"""TRFE+ (Gong et al., 2022): GroupNorm, coordinate attention, and a head for the nodule's size.

As in the authors' code, the attention map is added to the nodule features and does not scale them.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from thyroseg.networks.blocks.gland_guided import RISING, WIDTHS, GlandGuided
from thyroseg.settings.train import NetworkSettings

GROUPS = 32
SHARE_WIDTHS = (WIDTHS[-1], 1024, 512)


class CoordinateAttention(nn.Module):
    """One weight for each row times one for each column, from both decoders' features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner = width // 16
        self.squeeze = nn.Sequential(
            nn.Conv1d(2 * width, inner, 1), nn.GroupNorm(8, inner), nn.LeakyReLU(0.2)
        )
        self.of_rows = nn.Conv1d(inner, width, 1)
        self.of_columns = nn.Conv1d(inner, width, 1)

    def forward(self, nodule: Tensor, gland: Tensor, _gland_logits: Tensor) -> Tensor:
        both = torch.cat([nodule, gland], dim=1)
        profiles = self.squeeze(torch.cat([both.mean(3), both.mean(2)], dim=2))
        rows, columns = profiles.split(list(both.shape[2:]), dim=2)
        across, down = self.of_columns(columns).sigmoid(), self.of_rows(rows).sigmoid()
        return nodule + down[:, :, :, None] * across[:, :, None, :]


def trfe_plus(settings: NetworkSettings) -> GlandGuided:
    guides = [CoordinateAttention(width) for width in RISING[:-1]]
    nodule_head = nn.Sequential(
        nn.Conv2d(WIDTHS[0], 32, 1),
        nn.ReLU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 1, 3, padding=1),
    )
    return GlandGuided(settings.channels, _build_block, guides, nodule_head, _build_share_head())


def _build_block(in_channels: int, width: int) -> nn.Sequential:
    """Builds two 3x3 convolutions with GroupNorm."""
    layers: list[nn.Module] = []
    for channels in (in_channels, width):
        convolution = nn.Conv2d(channels, width, 3, padding=1)
        layers += [convolution, nn.GroupNorm(GROUPS, width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _build_share_head() -> nn.Sequential:
    """Builds the head that predicts the nodule's share of the scan."""
    layers: list[nn.Module] = []
    for wide, narrow in pairwise(SHARE_WIDTHS):
        linear = nn.Linear(wide, narrow, bias=False)
        layers += [linear, nn.BatchNorm1d(narrow), nn.ReLU(), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(SHARE_WIDTHS[-1], 1), nn.Sigmoid())
