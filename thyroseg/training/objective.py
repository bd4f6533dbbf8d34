"""What a step minimises: the recipe's loss, and what the model or the recipe adds to it."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from thyroseg.networks.heads import HasHeads
from thyroseg.networks.segmenter import Segmenter
from thyroseg.settings.train import Recipe
from thyroseg.training.losses import choose_loss

GLAND_WEIGHT = 0.5


class Objective(nn.Module):
    """A module, so that DDP sees every head's forward pass."""

    def __init__(
        self, segmenter: Segmenter, recipe: Recipe, teachers: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.segmenter = segmenter
        self.teachers, self.teacher_share = teachers, recipe.teacher_share
        self.has_heads = isinstance(segmenter.network, HasHeads)
        self.loss = choose_loss(recipe)
        self.mirror_consistency = recipe.mirror_consistency

    def forward(self, images: Tensor, masks: Tensor, fraction_left: Tensor) -> Tensor:
        if self.has_heads:
            return self._score_both_heads(images, masks, fraction_left)
        target = masks
        if self.teachers is not None:
            target = masks.lerp(self.teachers(images), self.teacher_share)
        if self.mirror_consistency:
            return self._score_with_mirror_images(images, target, masks)
        return self.loss(self.segmenter(images).float(), target, masks)

    def _score_both_heads(self, images: Tensor, masks: Tensor, fraction_left: Tensor) -> Tensor:
        """Scores each head on its own samples: nodule and gland samples alternate."""
        heads = cast(HasHeads, self.segmenter.network).heads(self.segmenter.normalised(images))
        loss = self.loss(heads.nodule[::2].float(), masks[::2])
        loss = loss + GLAND_WEIGHT * self.loss(heads.gland[1::2].float(), masks[1::2])
        if heads.nodule_size is None:
            return loss
        error = heads.nodule_size[::2].float() - masks[::2].mean((1, 2, 3))
        return loss + fraction_left * error.cosh().log().mean()

    def _score_with_mirror_images(self, images: Tensor, target: Tensor, masks: Tensor) -> Tensor:
        """Scores a scan and its mirror image, and adds their disagreement."""
        plain, mirrored = self.segmenter(torch.cat([images, images.flip(3)])).float().chunk(2)
        mirrored = mirrored.flip(3)
        supervised = (self.loss(plain, target, masks) + self.loss(mirrored, target, masks)) / 2
        disagreement = F.mse_loss(plain.sigmoid(), mirrored.sigmoid())
        return supervised + self.mirror_consistency * disagreement
