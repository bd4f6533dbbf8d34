import pytest
import torch
from sklearn.metrics import log_loss

from tests.monai_oracle import DiceLoss
from thyroseg.settings.train import BUILT_IN_LOSSES
from thyroseg.training.losses import LOSSES


@pytest.mark.parametrize("name", BUILT_IN_LOSSES)
def test_against_monai_and_scikit_learn(name):
    torch.manual_seed(0)
    logits = torch.randn(3, 1, 16, 16).double() * 3
    mask = (torch.rand(3, 1, 16, 16) < torch.tensor([0, 0.1, 0.7]).view(3, 1, 1, 1)).double()
    # Beside BCE, the first image has no overlap error, since it has no nodule.
    first = int(name.startswith("bce"))
    counted, share = (logits[first:], mask[first:]), (3 - first) / 3
    parts = {
        "bce": log_loss(mask.flatten(), logits.sigmoid().flatten()),
        "dice": DiceLoss(sigmoid=True, smooth_nr=1, smooth_dr=1)(*counted).item(),
        # MONAI doubles Jaccard's numerator and denominator before it adds the smoothing.
        "jaccard": DiceLoss(sigmoid=True, jaccard=True, smooth_nr=2, smooth_dr=2)(*counted).item(),
    }
    chosen = [parts[part] * (1 if part == "bce" else share) for part in name.split("_")]
    assert LOSSES[name](logits, mask).item() == pytest.approx(sum(chosen) / len(chosen))


def test_a_batch_without_any_nodule_has_bce_alone():
    logits, empty = torch.linspace(-3, 3, 32).view(2, 1, 4, 4), torch.zeros(2, 1, 4, 4)
    assert LOSSES["bce_dice"](logits, empty) == LOSSES["bce"](logits, empty) / 2
