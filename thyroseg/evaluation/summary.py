"""From per-image scores to the keys of `metrics/test.json`."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.stats import bootstrap

from thyroseg.evaluation.image import ImageScore

PER_IMAGE = ("dice", "iou", "precision", "recall", "accuracy", "hd95", "nsd")
# By the share of the picture that the true mask covers.
SIZES = {"small": (0, 0.03), "medium": (0.03, 0.15), "large": (0.15, 1)}
RESAMPLES, RESAMPLES_AT_A_TIME = 2000, 50
METRIC_KEYS = (
    *PER_IMAGE,
    *("dice_pooled", "dice_from_iou", "auc", "dice_low", "dice_high", "iou_low", "iou_high"),
    *(f"dice_{size}" for size in SIZES),
    *("nodule_precision", "nodule_recall", "diameter_error_px", "diameter_bias_px"),
    *("images", "missed"),
)


def summarise(scores: Sequence[ImageScore], auc: float | None = None) -> dict[str, int | float]:
    """A key is left out where nothing defines it, such as a size that no scan has."""
    metrics = {key: fmean(getattr(score, key) for score in scores) for key in PER_IMAGE}
    area = sum(score.true_px + score.predicted_px for score in scores)
    metrics["dice_pooled"] = 2 * sum(score.overlap_px for score in scores) / area if area else 1.0
    metrics["dice_from_iou"] = 2 * metrics["iou"] / (1 + metrics["iou"])
    if auc is not None:
        metrics["auc"] = auc
    for key in ("dice", "iou"):
        values = [getattr(score, key) for score in scores]
        metrics[f"{key}_low"], metrics[f"{key}_high"] = bootstrap_interval(values)
    for size, members in by_size(scores).items():
        metrics[f"dice_{size}"] = fmean(score.dice for score in members)
    metrics |= _nodule_metrics(scores)
    metrics["images"] = len(scores)
    metrics["missed"] = sum(score.true_px > 0 and score.overlap_px == 0 for score in scores)
    return {key: round(metrics[key], 5) for key in METRIC_KEYS if key in metrics}


def by_size(scores: Sequence[ImageScore]) -> dict[str, list[ImageScore]]:
    groups = {
        size: [score for score in scores if low < score.nodule_share <= high]
        for size, (low, high) in SIZES.items()
    }
    return {size: members for size, members in groups.items() if members}


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% percentile interval of the mean. Seeded, and blind to the order of the values."""
    if min(values) == max(values):  # SciPy refuses one value, and warns of equal ones.
        return values[0], values[0]
    low, high = bootstrap(
        (np.sort(values),),
        np.mean,
        n_resamples=RESAMPLES,
        batch=RESAMPLES_AT_A_TIME,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(low), float(high)


def _nodule_metrics(scores: Sequence[ImageScore]) -> dict[str, float]:
    errors = [predicted - true for score in scores for true, predicted in score.diameters]
    metrics = {}
    if predicted_count := sum(score.predicted_nodules for score in scores):
        metrics["nodule_precision"] = len(errors) / predicted_count
    if true_count := sum(score.true_nodules for score in scores):
        metrics["nodule_recall"] = len(errors) / true_count
    if errors:
        metrics["diameter_error_px"] = fmean(map(abs, errors))
        metrics["diameter_bias_px"] = fmean(errors)
    return metrics
