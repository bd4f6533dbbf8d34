"""Pictures of a team's scans with their outlines, and the folder that keeps them from git."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.common.spreadsheets import format_csv_header, format_csv_lines
from thyroseg.ingest.rows import Pixels
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.box import Box

Colour = tuple[int, int, int]
TEAMS_BGR, MODELS_BGR = (255, 229, 0), (0, 176, 255)
IGNORE_ALL = "# These name and show scans.\n*\n"


def draw_overlay(pixels: Pixels, models_mask: np.ndarray | None, width: int) -> np.ndarray:
    """Draws the pane without its text, the team's outlines and boxes, and a model's outline."""
    frame, area = pixels.frame.grey, pixels.area
    shown = Box.around(area.box, *pixels.boxes)
    if pixels.outlines.any():  # An outline that strays from its pane is worth seeing.
        shown = Box.around(shown, Box.bounding(pixels.outlines))
    scale = width / shown.width
    size = width, max(round(shown.height * scale), 1)
    small = cv2.resize(
        shown.of(keep_tissue_alone(frame, [area])), size, interpolation=cv2.INTER_AREA
    )
    picture = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
    for box in pixels.boxes:
        corners = np.reshape(box.moved(-shown.left, -shown.top), (2, 2)) * scale
        first, last = corners.astype(int).tolist()
        cv2.rectangle(picture, first, last, TEAMS_BGR)
    for mask, colour in ((models_mask, MODELS_BGR), (pixels.outlines, TEAMS_BGR)):
        if mask is not None:
            part = np.ascontiguousarray(shown.of(mask)).view(np.uint8)
            edges, _ = cv2.findContours(part, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            lines = [((each + 0.5) * scale).astype(np.int32) for each in edges]
            cv2.polylines(picture, lines, True, colour, 1, cv2.LINE_AA)
    return picture


def write_jpeg(path: Path, picture: np.ndarray) -> None:
    """Writes a picture at any path, which OpenCV alone would not."""
    path.write_bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes())


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Writes a table for a spreadsheet."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(format_csv_header(columns))
        file.writelines(format_csv_lines([row], columns) for row in rows)


def require_unused(out: Path, scans: Path) -> None:
    """Refuses a folder that holds anything, or that would be read as scans the next time."""
    if out.resolve().is_relative_to(scans.resolve()):
        raise UserError(f"--out {out} lies in the folder of scans; choose one outside it")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"--out {out} exists and is not an empty folder")


def make_private_folder(out: Path) -> None:
    """Makes a folder of which git takes nothing."""
    out.mkdir(parents=True, exist_ok=True)
    (out / ".gitignore").write_text(IGNORE_ALL)
