"""Holds a fine-tuned model near its start, so that it keeps what its new scans cannot teach."""

from copy import deepcopy

import torch
from torch import nn

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class Anchor:
    """It is made before the model's first step, and before a stopped run's state is restored."""

    def __init__(self, model: nn.Module, share: float) -> None:
        self.model, self.share = model, share
        self.start = deepcopy(list(model.parameters()))

    def freeze_statistics(self) -> None:
        """Makes BatchNorm use the start's statistics, until the next `model.train()`."""
        for module in self.model.modules():
            if isinstance(module, BATCH_NORMS):
                module.eval()

    @torch.no_grad()
    def pull_back(self) -> None:
        """Moves each weight `share` of the way back to where it started."""
        for weight, start in zip(self.model.parameters(), self.start, strict=True):
            weight.lerp_(start, self.share)
