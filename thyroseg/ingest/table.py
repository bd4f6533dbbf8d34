"""The optional CSV that gives each scan's patient and split, as a spreadsheet may have saved it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import islice, zip_longest
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from thyroseg.common.errors import UserError
from thyroseg.ingest.columns import (
    SPLITS,
    column_places,
    could_be_patients,
    header_place,
    holds_splits,
    names_patients,
)
from thyroseg.ingest.findings import LEFT_OUT, TABLE, UNPAIRED, Findings
from thyroseg.ingest.names import SplitName, folded
from thyroseg.ingest.pair import Pair
from thyroseg.scans.identity import hash_patient, names_nobody, undo_number_format
from thyroseg.scans.listing import drop_extension, is_output, list_files

ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+")
HEADER_WITHIN_LINES = 20
SEPARATORS = ",;\t|"
TABLE_SUFFIXES = (".csv", ".tsv")


class Listing(NamedTuple):
    patient: str | None
    """A hash of the id."""
    split: SplitName | Literal["skip"] | None


def read_listings(root: Path, pairs: list[Pair], findings: Findings) -> dict[str, Listing]:
    """By each scan's path. Empty without a table."""
    by_alias = _aliases(root, pairs)
    try:
        table = _find_table(root, by_alias)
    except UserError as error:
        findings.problems[TABLE].append(str(error))
        return {}
    if table is None:
        return {}
    name, rows = table
    problems, unmatched = [], 0
    listings: dict[str, Listing] = {}
    for line, row in rows:
        wanted = _as_path(row["file"])
        images = by_alias.get(wanted) or by_alias.get(undo_number_format(wanted), [])
        unmatched += not images
        if cause := _fault(row, images):
            problems.append(f"{name}, line {line}: {cause}")
        patient = hash_patient(row["patient"]) if "patient" in row else None
        listing = Listing(patient, SPLITS.get(row.get("split", "")))
        for image in images:
            if listings.setdefault(image, listing) != listing and not cause:
                problems.append(f"{name}, line {line}: an earlier line says otherwise of {image}")
    # A table that only lists what to leave out says nothing of the rest.
    if not rows or any(row.get("split") != "skip" for _, row in rows):
        absent = [pair for pair in pairs if pair.masks and pair.image not in listings]
        problems += [f"{pair.image} is not in {name}" for pair in absent]
    if problems:
        findings.problems[TABLE] += problems
    if unmatched:
        findings.notes[TABLE].append(f"lines of {name} that name no scan: {unmatched}")
    return listings


def without_skipped(
    pairs: list[Pair], listings: dict[str, Listing], findings: Findings
) -> list[Pair]:
    """Any other scan without a mask is a problem."""
    skipped = {image for image, listing in listings.items() if listing.split == "skip"}
    if skipped:
        findings.notes[LEFT_OUT].append(f"scans that the table marks skip: {len(skipped)}")
    wanted = [pair for pair in pairs if pair.image not in skipped]
    if unlabelled := [f"{pair.image} has no mask" for pair in wanted if not pair.masks]:
        findings.problems[UNPAIRED] += unlabelled
        findings.notes[UNPAIRED].append(
            "to leave a scan out, give it the split skip in patients.csv"
        )
    return [pair for pair in wanted if pair.masks]


def _fault(row: dict[str, str], images: list[str]) -> str | None:
    if len(images) > 1:
        return f"{row['file']} could be {images[0]} or {images[1]}; give its folder too"
    if not images or row.get("split") == "skip":
        return None
    if row.get("split", "") not in SPLITS:
        return f"the split is {row['split']}; choose from train, val, test, skip"
    if "patient" in row and names_nobody(row["patient"]):
        return f"the patient is {row['patient'] or 'empty'}; give an id, or mark the scan skip"
    if ROUNDED.fullmatch(row.get("patient", "")):
        return f"a spreadsheet rounded the patient to {row['patient']}; format that column as text"
    return None


def _find_table(root: Path, scans: Container[str]) -> tuple[str, list[tuple[int, dict]]] | None:
    files = [
        file
        for file in list_files(root)
        if (folded(file.stem) == "patients" or folded(file.suffix) in TABLE_SUFFIXES)
        and file.is_file()
    ]
    named = [file for file in files if folded(file.stem) == "patients"]
    candidates = [file for file in named or files if folded(file.suffix) in TABLE_SUFFIXES]
    if named and not candidates:
        raise UserError(f"{named[0].name} cannot be read; save it as CSV UTF-8, named patients.csv")
    tables = []
    for file in candidates:
        name = file.relative_to(root).as_posix()
        if not is_output(file) and (rows := _read(file, name, scans)) is not None:
            tables.append((name, rows))
        elif named:
            raise UserError(f"{name} has no header line with the columns file and patient")
    if len(tables) > 1:
        raise UserError(f"{tables[0][0]} and {tables[1][0]} both list scans; name one patients.csv")
    return tables[0] if tables else None


def _read(file: Path, name: str, scans: Container[str]) -> list[tuple[int, dict[str, str]]] | None:
    """The separator is the one under which a header appears. None for a table of other things."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            lines = _lines(text, separator)
            top = list(islice(lines, HEADER_WITHIN_LINES))
            if (place := header_place([cells for _, cells in top])) is not None:
                return _rows(name, top[place][1], [*top[place + 1 :], *lines])
        for separator in SEPARATORS:
            if _lists_patients_unnamed([cells for _, cells in _lines(text, separator)], scans):
                raise UserError(f"{name} has no header line with the columns file and patient")
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise UserError(f"{name} is not valid CSV: {error}") from None
    return None


def _rows(
    name: str, header: list[str], lines: list[tuple[int, list[str]]]
) -> list[tuple[int, dict[str, str]]] | None:
    width = len(header)
    rows = [(cells + [""] * width)[:width] for _, cells in lines]
    places = column_places(name, header, rows)
    if len(places) < 2:
        return None
    if overfull := [line for line, cells in lines if any(cells[width:])]:
        raise UserError(f"{name}, line {overfull[0]}: more cells than the header; quote the values")
    return [
        (line, {column: row[place] for column, place in places.items()})
        for (line, _), row in zip(lines, rows, strict=True)
    ]


def _lists_patients_unnamed(rows: list[list[str]], scans: Container[str]) -> bool:
    """One column names the scans, under no header or an unknown one, and another their patients."""
    columns = [list(column) for column in zip_longest(*rows, fillvalue="")]
    # A bare number may be a row's own, or a patient's.
    of_scans = [
        column
        for column in columns
        if sum(_as_path(cell) in scans and not cell.isdigit() for cell in column) > len(rows) / 2
    ]
    others = [column for column in columns if column not in of_scans]
    return bool(of_scans) and any(
        names_patients(column[:1]) or holds_splits(column) or could_be_patients(column)
        for column in others
    )


def _as_path(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./")


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield reader.line_num, [folded(cell.strip()) for cell in cells]


def _aliases(root: Path, pairs: list[Pair]) -> dict[str, list[str]]:
    """A line may give a scan's whole path or any end of it, with or without the extension."""
    by_alias = defaultdict(list)
    for pair in pairs:
        parts = folded(pair.image).split("/")
        ends = ["/".join(parts[start:]) for start in range(len(parts))]
        bare = [drop_extension(PurePosixPath(end)) for end in ends]
        whole = folded((root.absolute() / pair.image).as_posix())
        for alias in {whole, *ends, *bare, pair.stem, undo_number_format(pair.stem)}:
            by_alias[alias].append(pair.image)
    return by_alias
