"""The lines that the `evaluate` stage prints."""

from collections.abc import Iterator

from thyroseg.evaluation.intervals import Estimate
from thyroseg.evaluation.record import RunRecord


def verdict_lines(record: RunRecord) -> Iterator[str]:
    prompted = ", prompted with boxes" if record.settings["train"]["recipe"]["boxed"] else ""
    for split, scores in record.scores.items():
        metrics = scores.metrics
        yield (
            f"{split}{prompted}: Dice {metrics['dice']:.4f}, IoU {metrics['iou']:.4f}, "
            f"{metrics['images']} scans"
        )
        if record.start and record.training.best_epoch:
            yield f"  from {metrics['dice_start']:.4f} at the start: {_gain(metrics)}"
    if record.start and not record.training.best_epoch:
        yield "no epoch beat the starting model on validation, so these are its weights"


def _gain(metrics: dict[str, int | float]) -> str:
    if "dice_gain_low" not in metrics:
        return f"{metrics['dice_gain']:+.4f}, on one patient"
    return Estimate(*(metrics[f"dice_gain{end}"] for end in ("", "_low", "_high"))).as_difference()
