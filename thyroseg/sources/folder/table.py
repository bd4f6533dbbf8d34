"""The optional CSV that gives each scan's patient and split, as a spreadsheet may have saved it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from thyroseg.errors import UserError
from thyroseg.scans.listing import is_litter, without_extension
from thyroseg.sources.folder.findings import LEFT_OUT, TABLE, Findings
from thyroseg.sources.folder.layout import SPLIT_WORDS, Pair, SplitName, folded

COLUMNS = {
    "file": re.compile(r"(file|image|img|scan)(file)?(name|path|id)?|path"),
    "patient": re.compile(r"(patient|subject)(id|no|number)?"),
    "split": re.compile(r"split|set|subset"),
}
SPLITS: dict[str, SplitName | Literal["skip"] | None] = {**SPLIT_WORDS, "skip": "skip", "": None}
ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+")
HEADER_WITHIN_LINES = 20


class Listing(NamedTuple):
    patient: str | None
    split: SplitName | Literal["skip"] | None


def read_listings(root: Path, pairs: list[Pair], findings: Findings) -> dict[str, Listing]:
    """By each scan's path. Empty without a table."""
    try:
        table = _find_table(root, findings)
    except UserError as error:
        findings.problems[TABLE].append(str(error))
        return {}
    if table is None:
        return {}
    name, rows = table
    by_alias, problems, unmatched = _aliases(root, pairs), [], 0
    listings: dict[str, Listing] = {}
    for line, row in rows:
        wanted = row["file"].replace("\\", "/").removeprefix("./")
        images = by_alias.get(wanted) or by_alias.get(_without_zeros(wanted), [])
        unmatched += not images
        if cause := _fault(row, images):
            problems.append(f"{name}, line {line}: {cause}")
        patient = _without_zeros(row["patient"]) if "patient" in row else None
        listing = Listing(patient, SPLITS.get(row.get("split", "")))
        for image in images:
            if listings.setdefault(image, listing) != listing and not cause:
                problems.append(f"{name}, line {line}: an earlier line says otherwise of {image}")
    problems += [f"{p.image} is not in {name}" for p in pairs if p.image not in listings]
    if problems:
        findings.problems[TABLE] += problems
    if unmatched:
        findings.notes[TABLE].append(f"lines of {name} that name no paired scan: {unmatched}")
    return listings


def without_skipped(
    pairs: list[Pair], listings: dict[str, Listing], findings: Findings
) -> list[Pair]:
    skipped = {image for image, listing in listings.items() if listing.split == "skip"}
    if skipped:
        findings.notes[LEFT_OUT].append(f"scans that the table marks skip: {len(skipped)}")
    return [pair for pair in pairs if pair.image not in skipped]


def _fault(row: dict[str, str], images: list[str]) -> str | None:
    if len(images) > 1:
        return f"{row['file']} could be {images[0]} or {images[1]}; give its folder too"
    if not images or row.get("split") == "skip":
        return None
    if row.get("split", "") not in SPLITS:
        return f"the split is {row['split']}; choose from train, val, test, skip"
    if row.get("patient") == "":
        return "the patient is empty"
    if ROUNDED.fullmatch(row.get("patient", "")):
        return f"a spreadsheet rounded the patient to {row['patient']}; format that column as text"
    return None


def _find_table(root: Path, findings: Findings) -> tuple[str, list[tuple[int, dict]]] | None:
    files = [file for file in sorted(root.iterdir()) if not is_litter(file.name)]
    named = [file for file in files if folded(file.stem) == "patients" and file.is_file()]
    candidates = [file for file in named or files if folded(file.suffix) in (".csv", ".tsv")]
    if named and not candidates:
        raise UserError(f"{named[0].name} cannot be read; save it as CSV UTF-8, named patients.csv")
    tables = []
    for file in candidates:
        rows = _read(file)
        if rows is not None:
            tables.append((file.name, rows))
        elif named:
            raise UserError(f"{file.name} has no header line with the columns file and patient")
        else:
            findings.notes[TABLE].append(f"{file.name} is not used: no file and patient columns")
    if len(tables) > 1:
        raise UserError(f"{tables[0][0]} and {tables[1][0]} both list scans; name one patients.csv")
    return tables[0] if tables else None


def _read(file: Path) -> list[tuple[int, dict[str, str]]] | None:
    """The separator is the one under which a header appears. None if there is no such header."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            lines = _lines(text, separator)
            for _, (_, cells) in zip(range(HEADER_WITHIN_LINES), lines, strict=False):
                if places := _column_places(file, cells):
                    return [_row(file, *line, places, len(cells)) for line in lines]
    except UnicodeDecodeError:
        raise UserError(f"{file.name} is not UTF-8; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise UserError(f"{file.name} is not valid CSV: {error}") from None
    return None


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield reader.line_num, [folded(cell.strip()) for cell in cells]


def _column_places(file: Path, cells: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\s_.-]", "", cell) for cell in cells]
    found = {
        column: places
        for column, pattern in COLUMNS.items()
        if (places := [place for place, name in enumerate(names) if pattern.fullmatch(name)])
    }
    if "file" not in found or len(found) < 2:
        return {}
    for column, places in found.items():
        if len(places) > 1:
            first, second = (cells[place] for place in places[:2])
            raise UserError(f"{file.name}: both {first} and {second} could be the {column} column")
    return {column: places[0] for column, places in found.items()}


def _row(
    file: Path, line: int, cells: list[str], places: dict[str, int], width: int
) -> tuple[int, dict[str, str]]:
    if any(cells[width:]):
        raise UserError(f"{file.name}, line {line}: more cells than the header; quote the values")
    return line, {column: (cells + [""] * width)[place] for column, place in places.items()}


def _aliases(root: Path, pairs: list[Pair]) -> dict[str, list[str]]:
    """A line may give a scan's whole path or any end of it, with or without the extension."""
    by_alias = defaultdict(list)
    for pair in pairs:
        parts = folded(pair.image).split("/")
        ends = ["/".join(parts[start:]) for start in range(len(parts))]
        bare = [without_extension(PurePosixPath(end)) for end in ends]
        whole = folded((root.absolute() / pair.image).as_posix())
        for alias in {whole, *ends, *bare, pair.stem, _without_zeros(pair.stem)}:
            by_alias[alias].append(pair.image)
    return by_alias


def _without_zeros(text: str) -> str:
    """A spreadsheet saves 007 as 7."""
    return text.lstrip("0") or "0" if text.isdigit() else text
