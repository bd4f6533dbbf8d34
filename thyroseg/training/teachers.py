"""Trained models whose opinion of a sample is a part of its target."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.settings.train import Teacher
from thyroseg.training.initial_model import load_unpacked


class Teachers(nn.Module):
    """From (B, 1, S, S) grey to their mean probability. Each sees the scans at its own size."""

    def __init__(self, teachers: tuple[Teacher, ...], unpacked: Path) -> None:
        super().__init__()
        self.sizes = [teacher.network.image_size for teacher in teachers]
        self.models = nn.ModuleList(
            load_unpacked(each.network, each, unpacked, "train.teachers") for each in teachers
        )
        self.requires_grad_(False).eval()

    @torch.no_grad()
    def forward(self, grey: Tensor) -> Tensor:
        maps = [
            _resize(model(_resize(grey, size)).float().sigmoid(), grey.shape[-1])
            for model, size in zip(self.models, self.sizes, strict=True)
        ]
        return torch.stack(maps).mean(0)


def _resize(maps: Tensor, size: int) -> Tensor:
    """Resizes square maps, unless they have that size."""
    if size == maps.shape[-1]:
        return maps
    return F.interpolate(maps, size, mode="bilinear", antialias=size < maps.shape[-1])
