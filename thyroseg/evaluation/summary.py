"""From per-image scores to the keys of `metrics/test.json`."""

from collections.abc import Sequence
from statistics import fmean

from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import count_groups, difference, estimate

PER_IMAGE = ("dice", "iou", "precision", "recall", "accuracy", "hd95", "nsd")
SCAN_COLUMNS = (*PER_IMAGE, "nodule_share", "true_nodules", "predicted_nodules", "hd95_mm")
# By the share of the picture that the true mask covers.
SIZES = {"small": (0, 0.03), "medium": (0.03, 0.15), "large": (0.15, 1)}
GAIN_KEYS = ("dice_start", "dice_gain", "dice_gain_low", "dice_gain_high")
METRIC_KEYS = (
    *PER_IMAGE,
    *("dice_pooled", "dice_from_iou", "auc", "dice_low", "dice_high", "iou_low", "iou_high"),
    *(f"dice_{size}" for size in SIZES),
    *("nodule_precision", "nodule_recall", "diameter_error_px", "diameter_bias_px"),
    *("images", "missed", "patients"),
    *("calibrated", "hd95_mm", "diameter_error_mm", "diameter_bias_mm"),
    *GAIN_KEYS,
)


def summarise(scores: Sequence[ImageScore], auc: float | None = None) -> dict[str, int | float]:
    """A key is left out where nothing defines it, such as a size that no scan has."""
    metrics = {key: fmean(getattr(score, key) for score in scores) for key in PER_IMAGE}
    area = sum(score.true_px + score.predicted_px for score in scores)
    metrics["dice_pooled"] = 2 * sum(score.overlap_px for score in scores) / area if area else 1.0
    metrics["dice_from_iou"] = 2 * metrics["iou"] / (1 + metrics["iou"])
    if auc is not None:
        metrics["auc"] = auc
    if (patients := count_groups(scores)) < len(scores):
        metrics["patients"] = patients
    # One patient's many scans say nothing of how the next patient would fare.
    for key in () if metrics.get("patients") == 1 else ("dice", "iou"):
        values = [getattr(score, key) for score in scores]
        _, metrics[f"{key}_low"], metrics[f"{key}_high"] = estimate(values, scores)
    if distances := [score.hd95_mm for score in scores if score.hd95_mm is not None]:
        metrics["calibrated"], metrics["hd95_mm"] = len(distances), fmean(distances)
    for size, members in by_size(scores).items():
        metrics[f"dice_{size}"] = fmean(score.dice for score in members)
    metrics |= _nodule_metrics(scores)
    metrics["images"] = len(scores)
    metrics["missed"] = sum(score.true_px > 0 and score.overlap_px == 0 for score in scores)
    return {key: round(metrics[key], 5) for key in METRIC_KEYS if key in metrics}


def scan_cells(score: ImageScore) -> dict[str, float]:
    """Its row of a table, without the cells that it has no value for."""
    values = {key: getattr(score, key) for key in SCAN_COLUMNS}
    return {key: round(value, 5) for key, value in values.items() if value is not None}


def by_size(scores: Sequence[ImageScore]) -> dict[str, list[ImageScore]]:
    groups = {
        size: [score for score in scores if low < score.nodule_share <= high]
        for size, (low, high) in SIZES.items()
    }
    return {size: members for size, members in groups.items() if members}


def gain_over(start: Sequence[ImageScore], scores: Sequence[ImageScore]) -> dict[str, float]:
    """Of a fine-tuned model over the one that it started from."""
    gain = difference(scores, start, "dice")
    values = fmean(score.dice for score in start), *(gain if count_groups(scores) > 1 else gain[:1])
    return {key: round(value, 5) for key, value in zip(GAIN_KEYS, values, strict=False)}


def _nodule_metrics(scores: Sequence[ImageScore]) -> dict[str, float]:
    matched, metrics = sum(len(score.diameters) for score in scores), {}
    if predicted_count := sum(score.predicted_nodules for score in scores):
        metrics["nodule_precision"] = matched / predicted_count
    if true_count := sum(score.true_nodules for score in scores):
        metrics["nodule_recall"] = matched / true_count
    for unit, field in (("px", "diameters"), ("mm", "diameters_mm")):
        if errors := [found - true for score in scores for true, found in getattr(score, field)]:
            metrics[f"diameter_error_{unit}"] = fmean(map(abs, errors))
            metrics[f"diameter_bias_{unit}"] = fmean(errors)
    return metrics
