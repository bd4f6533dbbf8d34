"""DeepLabV3+ (Chen et al.): atrous pyramid pooling at 1/16, and one skip at 1/4."""

from torch import nn

from thyroseg.networks.blocks.encoders import build_smp_network
from thyroseg.settings.train import NetworkSettings


def deeplabv3plus(settings: NetworkSettings) -> nn.Module:
    return build_smp_network("deeplabv3plus", settings)
