"""From per-image scores to the keys of `metrics/test.json`."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import compare, count_groups, estimate

PER_IMAGE = ("dice", "iou", "precision", "recall", "accuracy", "hd95", "nsd")
SCAN_COLUMNS = (
    *PER_IMAGE,
    "nodule_share",
    "true_nodules",
    "predicted_nodules",
    "hd95_mm",
    "box_iou",
)
# The metrics that have an interval. Boxes have the last in place of the others.
NAMES = {"dice": "Dice", "iou": "IoU", "box_iou": "box IoU"}
# All else that boxes can say.
OF_BOXES = ("box_iou", "true_nodules", "predicted_nodules", "nodule_precision", "nodule_recall")
# By the share of the picture that the true mask covers.
SIZES = {"small": (0, 0.03), "medium": (0.03, 0.15), "large": (0.15, 1)}
# Each count of false alarms, with the key of what it is out of and the words for that.
ALARMS = {
    "false_alarms": ("healthy_scans", "held-out healthy scans"),
    "strip_alarms": ("strips", "nodule-free strips of the validation scans"),
}
GAIN_ENDINGS = ("_start", "_gain", "_gain_low", "_gain_high", "_gain_detectable")
METRIC_KEYS = (
    *PER_IMAGE,
    *("dice_pooled", "dice_from_iou", "auc", "dice_low", "dice_high", "iou_low", "iou_high"),
    *(f"dice_{size}" for size in SIZES),
    *("nodule_precision", "nodule_recall", "diameter_error_px", "diameter_bias_px"),
    *("images", "missed", "patients"),
    *("calibrated", "hd95_mm", "diameter_error_mm", "diameter_bias_mm"),
    *(f"dice{ending}" for ending in GAIN_ENDINGS),
    *(f"box_iou{ending}" for ending in ("", "_low", "_high", *GAIN_ENDINGS)),
)


def summarise(scores: Sequence[ImageScore], auc: float | None = None) -> dict[str, int | float]:
    """Sums up scans that `keep_comparable` kept. A key that nothing defines is left out."""
    metrics = _summarise_outlines(scores, auc)
    if scores[0].by_boxes:
        boxed = {key: value for key, value in metrics.items() if key in OF_BOXES}
        metrics = boxed | {"box_iou": metrics["iou"]}
    if (patients := count_groups(scores)) < len(scores):
        metrics["patients"] = patients
    # One patient's many scans say nothing of how the next patient would fare.
    for key in [key for key in NAMES if key in metrics and metrics.get("patients") != 1]:
        values = [getattr(score, key) for score in scores]
        _, metrics[f"{key}_low"], metrics[f"{key}_high"] = estimate(values, scores)
    metrics["images"] = len(scores)
    metrics["missed"] = sum(score.true_px > 0 and score.overlap_px == 0 for score in scores)
    return {key: round(metrics[key], 5) for key in METRIC_KEYS if key in metrics}


def choose_headline(metrics: Collection[str]) -> str:
    """Gives the key by which models are ranked: Dice, unless the split has only boxes."""
    return "box_iou" if "box_iou" in metrics else "dice"


def word_headline(metrics: Mapping[str, int | float]) -> str:
    """Gives that metric's name and value."""
    key = choose_headline(metrics)
    return f"{NAMES[key]} {metrics[key]:.4f}"


def scan_cells(score: ImageScore) -> dict[str, float]:
    """Gives its row of a table, without the cells that it has no value for."""
    keys = [key for key in SCAN_COLUMNS if key in OF_BOXES or not score.by_boxes]
    values = {key: getattr(score, key) for key in keys}
    return {key: round(value, 5) for key, value in values.items() if value is not None}


def by_size(scores: Sequence[ImageScore]) -> dict[str, list[ImageScore]]:
    groups = {
        size: [score for score in scores if low < score.nodule_share <= high]
        for size, (low, high) in SIZES.items()
    }
    return {size: members for size, members in groups.items() if members}


def gain_over(start: Sequence[ImageScore], scores: Sequence[ImageScore]) -> dict[str, float]:
    """Compares a fine-tuned model with the one that it started from."""
    key = "box_iou" if scores[0].by_boxes else "dice"
    gain, detectable = compare(scores, start, key)
    before = fmean(score.headline for score in start)
    values = (before, gain.value) if detectable is None else (before, *gain, detectable)
    return {key + ending: round(e, 5) for ending, e in zip(GAIN_ENDINGS, values, strict=False)}


def _summarise_outlines(scores: Sequence[ImageScore], auc: float | None) -> dict[str, float]:
    metrics = {key: fmean(getattr(score, key) for score in scores) for key in PER_IMAGE}
    area = sum(score.true_px + score.predicted_px for score in scores)
    metrics["dice_pooled"] = 2 * sum(score.overlap_px for score in scores) / area if area else 1.0
    metrics["dice_from_iou"] = 2 * metrics["iou"] / (1 + metrics["iou"])
    if auc is not None:
        metrics["auc"] = auc
    if distances := [score.hd95_mm for score in scores if score.hd95_mm is not None]:
        metrics["calibrated"], metrics["hd95_mm"] = len(distances), fmean(distances)
    for size, members in by_size(scores).items():
        metrics[f"dice_{size}"] = fmean(score.dice for score in members)
    return metrics | _nodule_metrics(scores)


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
