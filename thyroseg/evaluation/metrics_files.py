"""The files in `metrics/` that git tracks and DVC compares."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from thyroseg.common.paths import RECORD
from thyroseg.evaluation.curves import PixelCurves
from thyroseg.evaluation.record import RunRecord, Split
from thyroseg.evaluation.summary import ALARMS, SCAN_COLUMNS, scan_cells

CURVES, SUMMARY = "curves.csv", "summary.json"
# What DVC shows. Each is a column of `dvc exp show` for each split, so they are few.
HEADLINES = ("dice", "dice_gain", "iou", "hd95", "box_iou", "box_iou_gain", "missed", *ALARMS)


def write_metrics(record: RunRecord, curves: dict[Split, PixelCurves], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    record.write(folder / RECORD.name, indent=None)
    for split in ("val", "test"):
        # DVC needs the file even when the test set was not scored.
        metrics = record.scores[split].metrics if split in record.scores else {}
        _write_json(folder / f"{split}.json", metrics)
    _write_json(
        folder / SUMMARY,
        {
            split: {key: scores.metrics[key] for key in HEADLINES if key in scores.metrics}
            for split, scores in record.scores.items()
        },
    )
    _write_csv(
        folder / "per_image.csv",
        ("split", "id", *SCAN_COLUMNS),
        (
            {"split": split, "id": image.id} | scan_cells(image)
            for split, scores in record.scores.items()
            for image in scores.images
        ),
    )
    _write_csv(
        folder / CURVES,
        ("split", "false_positive_rate", "recall", "precision"),
        ({"split": split, **point} for split, curve in curves.items() for point in curve.points()),
    )


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", newline="\n")


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
