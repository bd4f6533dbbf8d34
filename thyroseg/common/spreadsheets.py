"""Rows as CSV text that a spreadsheet opens unchanged."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

# Without the byte order mark, Excel garbles names that are not ASCII.
BYTE_ORDER_MARK = "\ufeff"
USERS_TEXT = re.compile(r"mask|model|(\w+_)?file")
# A formula; or a number, date or truth value, as the name of a file without an extension can be.
NOT_TEXT = re.compile(
    r"""[=+\-@'"\s].*|[\d\s.,:/%$()+\-e]+|true|false|"""
    r"[\d\s\-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,\-]*",
    re.IGNORECASE | re.DOTALL,
)


def csv_header(columns: Sequence[str]) -> str:
    return BYTE_ORDER_MARK + ",".join(columns) + "\r\n"


def csv_lines(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    text, typed = io.StringIO(), list(filter(USERS_TEXT.fullmatch, columns))
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        # "./" keeps it text in a spreadsheet, and the same path to a program.
        risky = [key for key in typed if NOT_TEXT.fullmatch(str(row.get(key) or ""))]
        writer.writerow({**row, **{key: f"./{row[key]}" for key in risky}})
    return text.getvalue()


def csv_table(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    return csv_header(columns) + csv_lines(rows, columns)


def padded(lines: str, columns: Sequence[str]) -> str:
    """Lines that an earlier release wrote lack the columns that were added since."""
    if len(next(csv.reader(io.StringIO(lines)), columns)) == len(columns):
        return lines
    text = io.StringIO()
    rows = (row + [""] * (len(columns) - len(row)) for row in csv.reader(io.StringIO(lines)))
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
