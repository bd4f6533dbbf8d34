"""The files in `metrics/` that git tracks and DVC compares."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from thyroseg.common.paths import RECORD
from thyroseg.evaluation.curves import PixelCurves
from thyroseg.evaluation.record import RunRecord, Split
from thyroseg.evaluation.summary import PER_IMAGE

CURVES = "curves.csv"


def write_metrics(record: RunRecord, curves: dict[Split, PixelCurves], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    record.write(folder / RECORD.name, indent=None)
    for split in ("val", "test"):
        # DVC needs the file even when the test set was not scored.
        metrics = record.scores[split].metrics if split in record.scores else {}
        (folder / f"{split}.json").write_text(json.dumps(metrics, indent=2) + "\n", newline="\n")
    columns = (*PER_IMAGE, "nodule_share", "true_nodules", "predicted_nodules")
    _write_csv(
        folder / "per_image.csv",
        ("split", "id", *columns),
        (
            {"split": split, "id": image.id}
            | {key: round(getattr(image, key), 5) for key in columns}
            for split, scores in record.scores.items()
            for image in scores.images
        ),
    )
    _write_csv(
        folder / CURVES,
        ("split", "false_positive_rate", "recall", "precision"),
        ({"split": split, **point} for split, curve in curves.items() for point in curve.points()),
    )


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
