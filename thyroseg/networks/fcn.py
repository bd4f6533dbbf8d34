"""FCN-8s as run on TN3K: VGG-16's convolutions, five learned upsamplings, two added skips."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.settings.train import NetworkSettings

WIDTHS = (512, 512, 256, 128, 64, 32)


class Fcn(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder = build_timm_features(settings)
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 3, stride=2, padding=1, output_padding=1)
            for wide, narrow in pairwise(WIDTHS)
        )
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, WIDTHS[1:]))
        self.head = nn.Conv2d(WIDTHS[-1], 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        _, _, conv3, conv4, _, features = self.encoder(images)
        skips = [F.max_pool2d(conv3, 2), F.max_pool2d(conv4, 2)]
        for up, norm in zip(self.ups, self.norms, strict=True):
            features = up(features).relu()
            features = norm(features + skips.pop() if skips else features)
        return self.head(features)
