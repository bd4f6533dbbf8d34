"""What `thyroseg evaluate --out` writes: each scan's scores, and pictures of the worst."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from thyroseg.evaluation.contenders import Contender
from thyroseg.evaluation.folder_scores import FolderScores
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.summary import NAMES, SCAN_COLUMNS, scan_cells
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.reports import overlays

WORST = 12
COLUMNS = (
    *("file", "frame", "pane", "id", "group", "model"),
    *SCAN_COLUMNS[:-1],
    *("agreement", "overlay", SCAN_COLUMNS[-1], "by"),
)
WIDTH, CAPTION_HEIGHT = 640, 28
# Letters of a scan's name that fit in a file's name on any system.
LONGEST_NAME = 60


def write_scan_scores(scores: FolderScores, out: Path) -> None:
    """Writes `scores.csv`, and a folder of pictures for each model."""

    def list_rows() -> Iterator[dict[str, object]]:
        for place, contender in enumerate(scores.contenders, start=1):
            name, pictures = contender.name, _draw_the_worst(scores, contender, place, out)
            for scan, score in zip(scores.scans, scores.by_name[name], strict=True):
                agreement = scores.agreements.get((name, scan.id))
                yield {
                    **{"file": scan.pair.image, "frame": scan.frame, "pane": scan.pane},
                    **{"id": scan.id, "group": score.group, "model": name, **scan_cells(score)},
                    "agreement": agreement and round(agreement, 3),
                    "overlay": pictures.get(scan),
                    "by": (scores.cells or {}).get(scan.pair.image),
                }

    overlays.make_private_folder(out)
    overlays.write_csv(out / "scores.csv", COLUMNS, list_rows())


def _draw_the_worst(
    scores: FolderScores, contender: Contender, place: int, out: Path
) -> dict[Scan, str]:
    """Gives each picture's path below `out`."""
    scored = dict(zip(scores.scans, scores.by_name[contender.name], strict=True))
    worst = sorted(scored, key=lambda scan: scored[scan].headline)[:WORST]
    folder = f"worst/{_make_file_name(contender.name)}"
    folder += f"_{place}" if (out / folder).exists() else ""
    paths = {
        scan: f"{folder}/{rank:02d}_{_make_file_name(scan.name)}.jpg"
        for rank, scan in enumerate(worst, start=1)
    }
    (out / folder).mkdir(parents=True)

    def draw(scan: Scan, pixels: Pixels) -> None:
        picture = overlays.draw_overlay(pixels, contender.outline(scan, pixels).mask, WIDTH)
        overlays.write_jpeg(out / paths[scan], _add_caption(picture, scored[scan]))

    scores.manifest.revisit(worst, draw)
    return paths


def _make_file_name(text: str) -> str:
    return re.sub(r"[^\w@-]+", "_", text)[-LONGEST_NAME:].strip("_") or "_"


def _add_caption(picture: np.ndarray, score: ImageScore) -> np.ndarray:
    picture = np.pad(picture, ((0, CAPTION_HEIGHT), (0, 0), (0, 0)))
    captions = {
        f"{NAMES['box_iou' if score.by_boxes else 'dice']} {score.headline:.3f}": (255, 255, 255),
        "label": overlays.TEAMS_BGR,
        "model": overlays.MODELS_BGR,
    }
    for place, (text, colour) in enumerate(captions.items()):
        corner = (8 + 160 * place, len(picture) - 9)
        cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
    return picture
