"""The optional CSV that gives each scan's patient and split, as a spreadsheet may have saved it."""

import csv
import io
import re
import sys
from collections.abc import Callable, Container, Iterator
from itertools import islice, zip_longest
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from thyroseg.common.errors import UserError
from thyroseg.ingest.columns import (
    SPLITS,
    could_be_patients,
    find_columns,
    find_header,
    find_named,
    holds_splits,
    names_patients,
)
from thyroseg.ingest.findings import TABLE, Findings
from thyroseg.ingest.formats.region import fold
from thyroseg.ingest.inventory import Inventory, Kind
from thyroseg.ingest.names import SplitName
from thyroseg.ingest.pairs import Pair
from thyroseg.scans.identity import hash_patient, names_nobody, undo_number_format
from thyroseg.scans.listing import drop_extension, is_output

ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+")
HEADER_WITHIN_LINES = 20
SEPARATORS = ",;\t|"
TABLE_SUFFIXES = (".csv", ".tsv")
TABLE_NAME = re.compile(r".*\.[ct]sv|(.*/)?patients(\.\w+)?")
Aliases = dict[str, tuple[str, ...]]
Line = tuple[int, list[str]]
Rows = list[tuple[int, dict[str, str]]]
"""Each has its number in the file first."""


class Listing(NamedTuple):
    patient: str | None
    """A hash of the id."""
    split: SplitName | Literal["skip"] | None


def read_listings(
    root: Path, files: Inventory, pairs: list[Pair], expected: list[Pair], findings: Findings
) -> dict[str, Listing]:
    """Gives what the table says of each scan's path. It must list the `expected` scans."""
    paths = [*files[Kind.DOCUMENT], *files[Kind.BY_NAME]]
    paths = [path for path in paths if TABLE_NAME.fullmatch(fold(path)) and (root / path).is_file()]
    if not paths:
        return {}
    by_alias = _list_aliases(root, pairs)
    try:
        table = _find_table(root, paths, by_alias)
    except UserError as error:
        findings.add_problem(TABLE, str(error))
        return {}
    if table is None:
        return {}
    name, rows = table
    findings.unused_files.pop(name, None)
    problems, unmatched = [], 0
    listings: dict[str, Listing] = {}
    for line, row in rows:
        images = _find_scans(row["file"], by_alias)
        unmatched += not images
        if cause := _find_fault(row, images):
            problems.append(f"{name}, line {line}: {cause}")
        patient = sys.intern(hash_patient(row["patient"])) if "patient" in row else None
        listing = Listing(patient, SPLITS.get(row.get("split", "")))
        for image in images:
            if listings.setdefault(image, listing) != listing and not cause:
                problems.append(f"{name}, line {line}: an earlier line says otherwise of {image}")
    # A table that only lists what to leave out says nothing of the rest.
    if not rows or any(row.get("split") != "skip" for _, row in rows):
        absent = [pair for pair in expected if pair.image not in listings]
        problems += [f"{pair.image} is not in {name}" for pair in absent]
    if problems:
        findings.problems[TABLE] += problems
    if unmatched:
        findings.notes[TABLE].append(f"lines of {name} that name no scan: {unmatched}")
    return listings


def read_column(root: Path, paths: list[str], pairs: list[Pair], name: str) -> dict[str, str]:
    """Gives each scan's cell under that heading, in whichever of the folder's tables has it."""
    by_alias, cells, headings = _list_aliases(root, pairs), dict[str, str](), []
    for path in (each for each in paths if fold(each).endswith(TABLE_SUFFIXES)):
        header, lines = _read_lines(root / path, path, str) or ([], [])
        headings += header
        folded = list(map(fold, header))
        if fold(name) not in folded:
            continue
        for number, line in lines:
            row = dict(enumerate(line))
            file, cell = row.get(find_named(folded, "file")[0]), row.get(folded.index(fold(name)))
            images = _find_scans(fold(file or ""), by_alias)
            if len(images) > 1:
                raise UserError(f"{path}, line {number}: {file} could be {' or '.join(images)}")
            for image in images:
                if cell and cells.setdefault(image, cell) != cell:
                    raise UserError(f"{path}, line {number}: {image} already has another {name}")
    if not cells:
        known = f"; the tables have {', '.join(headings)}" if headings else ""
        raise UserError(f"no table in {root} gives its files a {name}{known}")
    return cells


def _find_scans(cell: str, by_alias: Aliases) -> tuple[str, ...]:
    wanted = _normalise_path(cell)
    return by_alias.get(wanted) or by_alias.get(undo_number_format(wanted), ())


def _find_fault(row: dict[str, str], images: tuple[str, ...]) -> str | None:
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


def _find_table(root: Path, paths: list[str], scans: Container[str]) -> tuple[str, Rows] | None:
    named = [path for path in paths if fold(PurePosixPath(path).stem) == "patients"]
    candidates = [path for path in named or paths if fold(path).endswith(TABLE_SUFFIXES)]
    if named and not candidates:
        raise UserError(f"{named[0]} cannot be read; save it as CSV UTF-8, named patients.csv")
    tables = []
    for name in candidates:
        if not is_output(root / name) and (rows := _read(root / name, name, scans)) is not None:
            tables.append((name, rows))
        elif named:
            raise UserError(f"{name} has no header line with the columns file and patient")
    if len(tables) > 1:
        raise UserError(f"{tables[0][0]} and {tables[1][0]} both list scans; name one patients.csv")
    return tables[0] if tables else None


def _read(file: Path, name: str, scans: Container[str]) -> Rows | None:
    """Reads the columns of the file, the patient and the split. Any other table gives None."""
    if found := _read_lines(file, name, fold):
        return _keep_known_columns(name, *found)
    for separator in SEPARATORS:
        lines = _split_lines(file.read_text("utf-8-sig"), name, separator, fold)
        if _lists_patients_unnamed([cells for _, cells in lines], scans):
            raise UserError(f"{name} has no header line with the columns file and patient")
    return None


def _read_lines(
    file: Path, name: str, spell: Callable[[str], str]
) -> tuple[list[str], list[Line]] | None:
    """Gives the header and the lines after it, by the separator under which a header appears."""
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8; save it as CSV UTF-8") from None
    for separator in SEPARATORS:
        lines = _split_lines(text, name, separator, spell)
        top = list(islice(lines, HEADER_WITHIN_LINES))
        if (place := find_header([list(map(fold, cells)) for _, cells in top])) is not None:
            return top[place][1], [*top[place + 1 :], *lines]
    return None


def _keep_known_columns(name: str, header: list[str], lines: list[Line]) -> Rows | None:
    width = len(header)
    rows = [(cells + [""] * width)[:width] for _, cells in lines]
    places = find_columns(name, header, rows)
    if len(places) < 2:
        return None
    if overfull := [line for line, cells in lines if any(cells[width:])]:
        raise UserError(f"{name}, line {overfull[0]}: more cells than the header; quote the values")
    return [
        (line, {column: row[place] for column, place in places.items()})
        for (line, _), row in zip(lines, rows, strict=True)
    ]


def _lists_patients_unnamed(rows: list[list[str]], scans: Container[str]) -> bool:
    """Tells whether one column names the scans, under no known header, and another patients."""
    columns = [list(column) for column in zip_longest(*rows, fillvalue="")]
    # A bare number may be a row's own, or a patient's.
    of_scans = [
        column
        for column in columns
        if sum(_normalise_path(cell) in scans and not cell.isdigit() for cell in column)
        > len(rows) / 2
    ]
    others = [column for column in columns if column not in of_scans]
    return bool(of_scans) and any(
        names_patients(column[:1]) or holds_splits(column) or could_be_patients(column)
        for column in others
    )


def _normalise_path(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./")


def _split_lines(
    text: str, name: str, separator: str, spell: Callable[[str], str]
) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [spell(cell.strip()) for cell in cells]
    except csv.Error as error:
        raise UserError(f"{name} is not valid CSV: {error}") from None


def _list_aliases(root: Path, pairs: list[Pair]) -> Aliases:
    """Lists what a line may call each scan: any end of its path, with or without its suffix."""
    by_alias: Aliases = {}
    top = fold(root.absolute().as_posix())
    for pair in pairs:
        parts, own = fold(pair.image).split("/"), (pair.image,)
        ends = ["/".join(parts[start:]) for start in range(len(parts))]
        stems = pair.stem, undo_number_format(pair.stem)
        for alias in {f"{top}/{ends[0]}", *ends, *map(drop_extension, ends), *stems}:
            # Two scans are enough to show that a name is ambiguous.
            by_alias[alias] = (by_alias.get(alias, ()) + own)[:2]
    return by_alias
