"""timm's ConvNeXt, computing the same function in less time on a CPU."""

from typing import Any

import torch
from timm.models.convnext import ConvNeXtBlock
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.settings.train import NetworkSettings


def build_fast_convnext(settings: NetworkSettings, **options: Any) -> Any:
    """Builds ConvNeXt with linear layers for its 1x1 convolutions, and our backward pass."""
    stock = build_timm_features(settings).state_dict()
    untrained = settings.model_copy(update={"pretrained": False})
    encoder = build_timm_features(untrained, conv_mlp=False, **options)
    for block in encoder.modules():
        if isinstance(block, ConvNeXtBlock):
            block.conv_dw = DepthwiseConv(block.conv_dw.in_channels, block.conv_dw.kernel_size[0])
    encoder.load_state_dict(
        {name: stock[name].reshape(value.shape) for name, value in encoder.state_dict().items()}
    )
    return encoder


class DepthwiseConv(nn.Conv2d):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__(channels, channels, kernel, padding=kernel // 2, groups=channels)

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.device.type == "cpu":
            kind = torch.bfloat16 if torch.is_autocast_enabled("cpu") else input.dtype
            operands = (tensor.to(kind) for tensor in (input, *self.parameters()))
            return _GradientsAsConvolutions.apply(*operands)
        return super().forward(input)


class _GradientsAsConvolutions(torch.autograd.Function):
    """oneDNN's forward kernel is several times faster than its 7x7 weight gradient."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(features, weight)
        return F.conv2d(features, weight, bias, padding=weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (gradient,) = gradients
        features, weight = ctx.saved_tensors
        batch, channels, height, width = features.shape
        padding, planes = weight.shape[-1] // 2, batch * channels
        of_features = F.conv2d(gradient, weight.flip(2, 3), padding=padding, groups=channels)
        of_weight = F.conv2d(
            features.reshape(1, planes, height, width),
            gradient.reshape(planes, 1, height, width),
            padding=padding,
            groups=planes,
        )
        return of_features, of_weight.view(batch, *weight.shape).sum(0), gradient.sum((0, 2, 3))
