"""U-Net++ (Zhou et al.): nested, dense skips. Without deep supervision."""

from torch import nn

from thyroseg.networks.blocks.encoders import build_smp_network
from thyroseg.settings.train import NetworkSettings


def unetpp(settings: NetworkSettings) -> nn.Module:
    return build_smp_network("unetplusplus", settings)
