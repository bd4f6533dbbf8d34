"""A U-Net on a ResNet encoder: our reading of paper B's ResUNet, which it does not define."""

from torch import nn

from thyroseg.networks.blocks.encoders import build_smp_network
from thyroseg.settings.train import NetworkSettings


def resunet(settings: NetworkSettings) -> nn.Module:
    return build_smp_network("unet", settings)
