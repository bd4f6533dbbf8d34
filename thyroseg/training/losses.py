"""Each loss takes (B, 1, H, W) logits and a mask in 0..1. Overlap is per image, then averaged."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional as F

from thyroseg.settings.train import LossName

Loss = Callable[[Tensor, Tensor], Tensor]
ALPHA = 0.5
SMOOTHING = 1.0


def bce(logits: Tensor, mask: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, mask)


def dice(logits: Tensor, mask: Tensor) -> Tensor:
    overlap, total = _sums(logits, mask)
    return 1 - ((2 * overlap + SMOOTHING) / (total + SMOOTHING)).mean()


def jaccard(logits: Tensor, mask: Tensor) -> Tensor:
    """The formula that paper A prints as its Dice loss."""
    overlap, total = _sums(logits, mask)
    return 1 - ((overlap + SMOOTHING) / (total - overlap + SMOOTHING)).mean()


def _sums(logits: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    probability = logits.sigmoid()
    return (probability * mask).sum((1, 2, 3)), (probability + mask).sum((1, 2, 3))


def _with_bce(overlap: Loss) -> Loss:
    return lambda logits, mask: ALPHA * bce(logits, mask) + (1 - ALPHA) * overlap(logits, mask)


LOSSES: dict[LossName, Loss] = {
    "bce": bce,
    "dice": dice,
    "bce_dice": _with_bce(dice),
    "jaccard": jaccard,
    "bce_jaccard": _with_bce(jaccard),
}
