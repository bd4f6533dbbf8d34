"""Charts of one run. They show numbers and no scan, so git may track them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.summary import SIZES, by_size

COLOURS = {"train": "#7f7f7f", "val": "#0072b2", "test": "#d55e00"}
NAMES = {"train": "training", "val": "validation", "test": "test"}
NEEDS_OUTLINES = "scans with boxes alone give no curve"


def draw_charts(record: RunRecord, curves: pd.DataFrame, folder: Path) -> None:
    figures = {
        "learning_curves": learning_curves(record),
        "roc_precision_recall": roc_and_precision_recall(record, curves),
        "dice_by_size": dice_by_size(record),
        "diameter_agreement": diameter_agreement(record),
    }
    folder.mkdir(exist_ok=True)
    for name, figure in figures.items():
        save_png(figure, folder / f"{name}.png")


def save_png(figure: Figure, path: Path) -> None:
    # Without the library's version in it, the same run gives the same bytes.
    figure.savefig(path, dpi=100, metadata={"Software": None})


def learning_curves(record: RunRecord) -> Figure:
    figure, (losses, overlap) = _panels(record, 2)
    history = pd.DataFrame(epoch.model_dump() for epoch in record.training.epochs)
    for split in ("train", "val"):
        losses.plot(history.epoch, history[f"{split}_loss"], ".-", **_style(split))
    by_boxes = record.scores["val"].images[0].by_boxes
    if not by_boxes:
        overlap.plot(history.epoch, history.val_dice, ".-", color=COLOURS["val"], label="Dice")
    label = "box IoU" if by_boxes else "IoU"
    overlap.plot(history.epoch, history.val_iou, ".--", color=COLOURS["val"], label=label)
    overlap.axvline(record.training.best_epoch, color="black", linewidth=0.8, label="kept")
    for axes, label in ((losses, "loss"), (overlap, "validation, on the model's grid")):
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return figure


def roc_and_precision_recall(record: RunRecord, curves: pd.DataFrame) -> Figure:
    figure, (roc, precision_recall) = _panels(record, 2)
    for split, scores in record.scores.items():
        if scores.images[0].by_boxes:
            roc.set_title(NEEDS_OUTLINES)
        points = curves[curves.split == split]
        label = f"{NAMES[split]}, AUC {scores.metrics.get('auc', np.nan):.4f}"
        roc.plot(points.false_positive_rate, points.recall, color=COLOURS[split], label=label)
        precision_recall.plot(points.recall, points.precision, **_style(split))
    roc.set(xlabel="false positive rate (pixels)", ylabel="true positive rate")
    precision_recall.set(xlabel="recall (pixels)", ylabel="precision", ylim=(0, 1.02))
    roc.legend(loc="lower right")
    precision_recall.legend(loc="lower left")
    return figure


def dice_by_size(record: RunRecord) -> Figure:
    figure, panels = _panels(record, len(record.scores))
    for axes, (split, scores) in zip(panels, record.scores.items(), strict=True):
        if scores.images[0].by_boxes:
            axes.set_title(f"{NAMES[split]}: {NEEDS_OUTLINES}")
            continue
        for size, members in by_size(scores.images).items():
            shares, mean = [image.nodule_share for image in members], scores.metrics[f"dice_{size}"]
            dots = axes.scatter(shares, [image.dice for image in members], s=8, alpha=0.45)
            dots.set_label(f"{size} (to {SIZES[size][1]:.0%}): {mean:.3f}, n = {len(members)}")
            axes.hlines(mean, min(shares), max(shares), color="black")
        axes.set(xscale="log", ylim=(-0.02, 1.02), title=NAMES[split])
        axes.set(xlabel="share of the picture that is nodule", ylabel="Dice")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.xaxis.set_minor_formatter("")
        _legend_below(axes)
    return figure


def diameter_agreement(record: RunRecord) -> Figure:
    """A Bland-Altman plot of the maximum diameter, over matched nodules."""
    figure, panels = _panels(record, len(record.scores))
    for axes, (split, scores) in zip(panels, record.scores.items(), strict=True):
        if scores.images[0].by_boxes:
            axes.set_title(f"{NAMES[split]}: {NEEDS_OUTLINES}")
            continue
        pairs = np.array([pair for image in scores.images for pair in image.diameters])
        axes.set(title=f"{NAMES[split]}, {len(pairs)} matched nodules")
        axes.set(xlabel="mean of the two diameters (px)", ylabel="predicted - true diameter (px)")
        if len(pairs) < 2:
            continue
        errors = pairs[:, 1] - pairs[:, 0]
        bias, reach = errors.mean(), 1.96 * errors.std(ddof=1)
        axes.scatter(pairs.mean(1), errors, s=8, alpha=0.45, color=COLOURS[split])
        axes.axhline(bias, color="black", label=f"bias {bias:+.1f}")
        limits = f"95% limits {bias - reach:+.1f} to {bias + reach:+.1f}"
        axes.axhline(bias - reach, color="black", linestyle="--", label=limits)
        axes.axhline(bias + reach, color="black", linestyle="--")
        _legend_below(axes)
    return figure


def title(record: RunRecord) -> str:
    train = record.settings["train"]
    return f"{train['network']['name']} on {record.data.dataset}, fold {train['fold']}"


def _panels(record: RunRecord, count: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(5.2 * count, 4.6), layout="constrained")
    figure.suptitle(title(record))
    panels = figure.subplots(1, count, squeeze=False)[0]
    for axes in panels:
        axes.grid(alpha=0.25)
    return figure, panels


def _legend_below(axes: Any) -> None:
    """Inside a scatter plot it would hide the outliers."""
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), frameon=False)


def _style(split: str) -> dict[str, str]:
    return {"color": COLOURS[split], "label": NAMES[split]}
