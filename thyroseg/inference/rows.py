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
)
# Without the byte order mark, Excel garbles names that are not ASCII.
HEADER = "\ufeff" + ",".join(COLUMNS) + "\r\n"
# A formula; or a number, date or truth value, as the name of a file without an extension can be.
NOT_TEXT = re.compile(
    r"""[=+\-@'"\s].*|[\d\s.,:/%$()+\-e]+|true|false|"""
    r"[\d\s\-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,\-]*",
    re.IGNORECASE | re.DOTALL,
)


def rows_of(prediction: Prediction, file: str, mask: str) -> list[Row]:
    shared: Row = dict.fromkeys(COLUMNS) | {
        "mask": mask,
        "file": file,
        "frame": prediction.frame.number,
    }
    if not prediction.nodules:
        return [shared | {"nodule": 0, "area_px": 0, "note": "no nodule found"}]
    return [
        {**shared, "nodule": number, **nodule.measurements}
        for number, nodule in enumerate(prediction.nodules, start=1)
    ]


def csv_lines(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        # "./" keeps it text in a spreadsheet, and the same path to a program.
        file = str(row["file"])
        writer.writerow(row | {"file": f"./{file}" if NOT_TEXT.fullmatch(file) else file})
    return text.getvalue()
