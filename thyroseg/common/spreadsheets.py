"""Rows as CSV text that a spreadsheet opens unchanged."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

# Without the byte order mark, Excel garbles names that are not ASCII.
BYTE_ORDER_MARK = "\ufeff"
PATH_COLUMNS = re.compile(r"mask|model|(\w+_)?file")
FORMULA = re.compile(r"\s*[=+\-@].*", re.DOTALL)
# A number, a date or a truth value, as the name of a file without an extension can be.
NOT_TEXT = re.compile(
    r"""['"\s].*|[\d\s.,:/%$()+\-e]+|true|false|"""
    r"[\d\s\-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,\-]*",
    re.IGNORECASE | re.DOTALL,
)


def keep_as_text(text: str, is_path: bool = False) -> str:
    """Stops a spreadsheet from running the text as a formula. A path stays the same path."""
    if is_path and (FORMULA.fullmatch(text) or NOT_TEXT.fullmatch(text)):
        return f"./{text}"
    return f"'{text}" if FORMULA.fullmatch(text) else text


def format_csv_header(columns: Sequence[str]) -> str:
    return BYTE_ORDER_MARK + ",".join(columns) + "\r\n"


def format_csv_lines(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    text, paths = io.StringIO(), set(filter(PATH_COLUMNS.fullmatch, columns))
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        texts = {k: keep_as_text(v, k in paths) for k, v in row.items() if isinstance(v, str)}
        writer.writerow({**row, **texts})
    return text.getvalue()


def format_csv_table(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    return format_csv_header(columns) + format_csv_lines(rows, columns)


def pad_lines(lines: str, columns: Sequence[str]) -> str:
    """Adds empty cells for the columns that came after the release that wrote these lines."""
    if len(next(csv.reader(io.StringIO(lines)), columns)) == len(columns):
        return lines
    text = io.StringIO()
    rows = (row + [""] * (len(columns) - len(row)) for row in csv.reader(io.StringIO(lines)))
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
