"""The losses, on (B, 1, H, W) logits and a target in 0..1."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from thyroseg.common.own_code import own_function
from thyroseg.settings.train import Recipe

ALPHA = 0.5
SMOOTHING = 1.0


def measure_dice(overlap: Tensor, total: Tensor) -> Tensor:
    """Measures smoothed Dice from the overlap and the sum of both areas."""
    return (2 * overlap + SMOOTHING) / (total + SMOOTHING)


def measure_jaccard(overlap: Tensor, total: Tensor) -> Tensor:
    """Measures smoothed Jaccard, the formula that paper A prints as its Dice loss."""
    return (overlap + SMOOTHING) / (total - overlap + SMOOTHING)


@dataclass(frozen=True)
class Loss:
    bce_weight: float
    agreement: Callable[[Tensor, Tensor], Tensor] | None = None
    """Of each image. One minus its mean has the rest of the weight."""

    def __call__(self, logits: Tensor, target: Tensor, truth: Tensor | None = None) -> Tensor:
        """`truth` is the true mask, where the target is not."""
        if not self.agreement:
            return F.binary_cross_entropy_with_logits(logits, target)
        probability, planes = logits.sigmoid(), (1, 2, 3)
        errors = 1 - self.agreement(
            (probability * target).sum(planes), (probability + target).sum(planes)
        )
        if not self.bce_weight:
            return errors.mean()
        # On an empty mask, overlap is all or nothing and teaches little. BCE covers those scans.
        has_nodule = (target if truth is None else truth).amax(planes) > 0
        # A mean over every scan is the same however processes share the batch out.
        error = (errors * has_nodule).mean()
        bce = F.binary_cross_entropy_with_logits(logits, target)
        return self.bce_weight * bce + (1 - self.bce_weight) * error


LOSSES = {
    "bce": Loss(1),
    "dice": Loss(0, measure_dice),
    "bce_dice": Loss(ALPHA, measure_dice),
    "jaccard": Loss(0, measure_jaccard),
    "bce_jaccard": Loss(ALPHA, measure_jaccard),
}


def choose_loss(recipe: Recipe) -> Callable[..., Tensor]:
    """Gives the recipe's loss, built in or the project's own, to be called as a `Loss` is."""
    if recipe.loss_options is None:
        return LOSSES[recipe.loss]
    own = own_function(recipe.loss, "loss", ("logits", "target"), recipe.loss_options)
    return lambda logits, target, truth=None: own(logits, target).mean()
