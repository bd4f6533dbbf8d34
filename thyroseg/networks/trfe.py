"""TRFE-Net (Gong et al., 2021): the predicted gland scales the nodule decoder's features."""

from torch import Tensor, nn

from thyroseg.networks.blocks.convolutions import build_double_conv
from thyroseg.networks.blocks.gland_guided import WIDTHS, GlandGuided
from thyroseg.settings.train import NetworkSettings


class RegionPrior(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, nodule: Tensor, _gland: Tensor, gland_logits: Tensor) -> Tensor:
        return nodule * (1 + gland_logits[..., :: self.stride, :: self.stride].sigmoid())


def trfe(settings: NetworkSettings) -> GlandGuided:
    guides = [RegionPrior(stride) for stride in (8, 4, 2)]
    return GlandGuided(settings.channels, build_double_conv, guides, nn.Conv2d(WIDTHS[0], 1, 1))
