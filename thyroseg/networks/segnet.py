"""SegNet (Badrinarayanan et al.): VGG-16 and its mirror image, joined by pooling indices alone."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.convolutions import build_conv_block
from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.settings.train import NetworkSettings

# The widths through each decoder stage. The head is the last stage's second convolution.
STAGES = (
    (512, 512, 512, 512),
    (512, 512, 512, 256),
    (256, 256, 256, 128),
    (128, 128, 64),
    (64, 64),
)


class SegNet(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder = build_timm_features(settings)
        self.stages = nn.ModuleList(
            nn.Sequential(*(build_conv_block(*pair) for pair in pairwise(widths)))
            for widths in STAGES
        )
        self.head = nn.Conv2d(STAGES[-1][-1], 1, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        features, *before_pooling = reversed(self.encoder(images))
        for stage, pooled_from in zip(self.stages, before_pooling, strict=True):
            _, indices = F.max_pool2d(pooled_from.detach(), 2, return_indices=True)
            features = stage(F.max_unpool2d(features, indices, (2, 2)))
        return self.head(features)
