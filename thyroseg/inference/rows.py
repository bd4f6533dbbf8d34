"""The rows of `nodules.csv`."""

import csv
import io
import re
from collections.abc import Iterable

from thyroseg.inference.prediction import Prediction

Row = dict[str, str | int | float | None]
COLUMNS = (
    *("mask", "file", "frame", "nodule"),
    *("area_px", "max_diameter_px", "height_px", "width_px"),
    *("area_mm2", "max_diameter_mm", "height_mm", "width_mm"),
    *("height_to_width", "confidence", "note"),
    *("pane", "spacing_x_mm", "spacing_y_mm", "spacing_source", "model"),
)
USERS_TEXT = ("mask", "file", "model")
# Without the byte order mark, Excel garbles names that are not ASCII.
HEADER = "\ufeff" + ",".join(COLUMNS) + "\r\n"
# A formula; or a number, date or truth value, as the name of a file without an extension can be.
NOT_TEXT = re.compile(
    r"""[=+\-@'"\s].*|[\d\s.,:/%$()+\-e]+|true|false|"""
    r"[\d\s\-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,\-]*",
    re.IGNORECASE | re.DOTALL,
)


def rows_of(prediction: Prediction, file: str, mask: str, model: str) -> list[Row]:
    """`nodule` is 0 where the model looked and found none, and empty where it could not look."""
    shared: Row = dict.fromkeys(COLUMNS) | {
        "mask": mask if prediction.has_mask else None,
        "file": file,
        "frame": prediction.frame.number,
        "model": model,
    }
    rows, count = [], 0
    for number, pane in enumerate(prediction.panes, start=1):
        in_pane = shared | {"pane": number}
        if pane.refusal:
            rows.append(in_pane | {"note": f"not measured: {pane.refusal}"})
        elif not pane.nodules:
            box = pane.area.box
            scale = prediction.ruler.at(box.left + box.width / 2, box.top + box.height / 2)
            none: Row = {"nodule": 0, "area_px": 0, "note": "no nodule found"}
            rows.append(in_pane | none | (scale.cells if scale else {}))
        for nodule in pane.nodules:
            count += 1
            rows.append(in_pane | {"nodule": count} | nodule.measurements)
    return rows or [shared | {"note": "no scan found"}]


def csv_lines(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        # "./" keeps it text in a spreadsheet, and the same path to a program.
        risky = [key for key in USERS_TEXT if NOT_TEXT.fullmatch(str(row[key] or ""))]
        writer.writerow(row | {key: f"./{row[key]}" for key in risky})
    return text.getvalue()
