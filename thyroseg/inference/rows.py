"""The rows of `nodules.csv`."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields


@dataclass(frozen=True, kw_only=True)
class Row:
    """None stands for an empty cell."""

    mask: str | None = None
    file: str | None
    frame: int
    nodule: int | None = None
    """0 where the model looked and found none, and None where it could not look."""
    area_px: int | None = None
    max_diameter_px: float | None = None
    height_px: int | None = None
    width_px: int | None = None
    area_mm2: float | None = None
    max_diameter_mm: float | None = None
    height_mm: float | None = None
    width_mm: float | None = None
    height_to_width: float | None = None
    confidence: float | None = None
    note: str | None = None
    pane: int | None = None
    spacing_x_mm: float | None = None
    spacing_y_mm: float | None = None
    spacing_source: str | None = None
    model: str


COLUMNS = tuple(field.name for field in fields(Row))
USERS_TEXT = ("mask", "file", "model")
# Without the byte order mark, Excel garbles names that are not ASCII.
HEADER = "\ufeff" + ",".join(COLUMNS) + "\r\n"
# A formula; or a number, date or truth value, as the name of a file without an extension can be.
NOT_TEXT = re.compile(
    r"""[=+\-@'"\s].*|[\d\s.,:/%$()+\-e]+|true|false|"""
    r"[\d\s\-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,\-]*",
    re.IGNORECASE | re.DOTALL,
)


def csv_lines(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    for row in map(vars, rows):
        # "./" keeps it text in a spreadsheet, and the same path to a program.
        risky = [key for key in USERS_TEXT if NOT_TEXT.fullmatch(str(row[key] or ""))]
        writer.writerow(row | {key: f"./{row[key]}" for key in risky})
    return text.getvalue()
