"""MONAI, which the tests and the benchmarks compare with."""

import torch

# MONAI 1.6 marks some classes for TorchScript, which torch 2.16 no longer has.
vars(torch.jit).setdefault("interface", lambda marked: marked)

from monai.losses import DiceLoss  # noqa: E402
from monai.metrics import compute_hausdorff_distance, compute_surface_dice  # noqa: E402
from monai.networks.nets import UNet  # noqa: E402

__all__ = ["DiceLoss", "UNet", "compute_hausdorff_distance", "compute_surface_dice"]
