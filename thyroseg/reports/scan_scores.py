"""What `thyroseg evaluate --out` writes: each scan's scores, and pictures of the worst."""

import re
from pathlib import Path

import cv2
import numpy as np

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.common.spreadsheets import csv_header, csv_lines
from thyroseg.evaluation.folder_scores import FolderScores, revisit
from thyroseg.evaluation.summary import SCAN_COLUMNS, scan_cells
from thyroseg.ingest.labelled import LabelledFrame
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.shapes import find_outlines

WORST = 12
COLUMNS = ("file", "frame", "pane", "id", "group", "model", *SCAN_COLUMNS, "agreement", "overlay")
TRUTH_BGR, PREDICTED_BGR = (255, 229, 0), (0, 176, 255)
CAPTION_HEIGHT, NARROWEST = 28, 400


def require_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"--out {out} exists and is not an empty folder")


def write_scan_scores(scores: FolderScores, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / ".gitignore").write_text("# These name and show scans.\n*\n")
    with (out / "scores.csv").open(
        "w", encoding="utf-8", errors="backslashreplace", newline=""
    ) as file:
        file.write(csv_header(COLUMNS))
        for model, results in scores.by_model.items():
            overlays = _draw_the_worst(scores, model, out)
            rows = (
                {"file": scan.pair.image, "frame": scan.frame, "pane": scan.pane}
                | {"id": scan.id, "group": score.group, "model": model.name}
                | scan_cells(score)
                | {"agreement": agreement and round(agreement, 3), "overlay": overlays.get(scan.id)}
                for scan, (score, agreement) in zip(scores.scans, results, strict=True)
            )
            file.write(csv_lines(rows, COLUMNS))


def _draw_the_worst(scores: FolderScores, model: Model, out: Path) -> dict[str, str]:
    """Returns each picture's path below `out`, by its scan's id."""
    dices = {image.id: image.dice for image in scores.images_of(model)}
    worst = sorted(scores.scans, key=lambda scan: dices[scan.id])[:WORST]
    folder = f"worst/{re.sub(r'[^A-Za-z0-9@_-]', '_', model.name)}"
    names = {scan.id: f"{folder}/{rank:02d}_{scan.id}.jpg" for rank, scan in enumerate(worst, 1)}
    (out / folder).mkdir(parents=True)

    def draw(name: str, labelled: LabelledFrame, area: ScanArea) -> None:
        predicted = model.segment(labelled.frame.grey, area.box).mask
        masks = {TRUTH_BGR: area.box.of(labelled.mask), PREDICTED_BGR: area.box.of(predicted)}
        picture = _overlay(
            area.box.of(keep_tissue_alone(labelled.frame.grey, [area])), masks, dices[name]
        )
        (out / names[name]).write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())

    revisit(scores.root, worst, scores.labels, draw)
    return names


def _overlay(
    tissue: np.ndarray, masks: dict[tuple[int, int, int], np.ndarray], dice: float
) -> np.ndarray:
    scale = max(1, NARROWEST / tissue.shape[1])
    picture = cv2.cvtColor(cv2.resize(tissue, None, fx=scale, fy=scale), cv2.COLOR_GRAY2BGR)
    for colour, mask in masks.items():
        outlines = [((each + 0.5) * scale).astype(np.int32) for each in find_outlines(mask)]
        cv2.polylines(picture, outlines, True, colour, max(1, len(picture) // 300), cv2.LINE_AA)
    picture = np.pad(picture, ((0, CAPTION_HEIGHT), (0, 0), (0, 0)))
    captions = {f"Dice {dice:.3f}": (255, 255, 255), "label": TRUTH_BGR, "model": PREDICTED_BGR}
    for place, (text, colour) in enumerate(captions.items()):
        corner = (8 + 130 * place, len(picture) - 9)
        cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
    return picture
