"""Which of a table's columns give the file, the patient and the split."""

import re
from typing import Literal

from thyroseg.common.errors import UserError
from thyroseg.ingest.names import SPLIT_WORDS, SplitName

SPLITS: dict[str, SplitName | Literal["skip"] | None] = {**SPLIT_WORDS, "skip": "skip", "": None}
ID = r"(u?id|no|nr|num|number|code|key|hash|identifier)"
# For each, the surest names come first.
NAMES = {
    "file": [r"(file|image|img|scan)(file)?(name|path|id)?|path"],
    "patient": [
        r"(patient|subject)(id|no|number)?",
        rf"(anon\w*|pseudo\w*)?(patient(en|e|s)?|pacientes?|paziente|pat|pt|subj|sub|subject"
        rf"|participant|person|individual){ID}?|pid|mrn{ID}?|(medical)?record{ID}"
        rf"|(hospital|nhs|chart|anon\w*|pseudo\w*){ID}|pseudonym|患者(id|编号)?|病人(id|编号)?",
        r"(patient|pat|pt|subject)('?s)?(full)?name|姓名",
        rf"(case|study|exam|visit|accession|encounter){ID}?|studyinstanceuid",
    ],
    "split": [
        r"split|set|subset",
        r"(data|dataset)?(split|partition)(name)?|(train|val|test){2,3}(split)?"
        r"|is(train|val|test)\w*|holdout|(cv|k)?fold",
    ],
}
OF_A_SCAN = re.compile(
    r".*(label|class|diagnos|patholog|rads|grade|score|age|sex|gender|size|width|height|diameter"
    r"|area|spacing|mm|date|year|note|comment|mask|view|side|plane|scanner|site|frame).*"
)
MANY_CLASSES = 5


def find_header(lines: list[list[str]]) -> int | None:
    """Finds the line that names the file's column and most others, since a title may too."""
    known = {
        place: sum(bool(find_named(cells, column)) for column in NAMES)
        for place, cells in enumerate(lines)
        if sum(map(bool, cells)) > 1 and find_named(cells, "file")
    }
    return max(known, key=known.__getitem__, default=None)


def names_patients(cells: list[str]) -> bool:
    """Tells whether any of these headings is a patient's."""
    return bool(find_named(cells, "patient"))


def find_columns(table: str, header: list[str], rows: list[list[str]]) -> dict[str, int]:
    """Finds the known columns, and refuses an unknown one that could be the patient."""
    columns = [[row[place] for row in rows] for place in range(len(header))]
    by_content = [place for place, cells in enumerate(columns) if holds_splits(cells)]
    found = {column: find_named(header, column) for column in NAMES}
    # Beside a column of splits, a fold's number is something else.
    if by_content and not set(found["split"]) & set(by_content):
        found["split"] = [p for p in found["split"] if any(columns[p]) and "fold" not in header[p]]
        found["split"] = found["split"] or by_content
    for column, places in found.items():
        if len(places) > 1:
            first, second = (header[place] for place in places[:2])
            raise UserError(f"{table}: both {first} and {second} could be the {column} column")
    chosen = {column: places[0] for column, places in found.items() if places}
    for place, name in enumerate(header) if "patient" not in chosen else ():
        is_unknown = place not in chosen.values() and not OF_A_SCAN.fullmatch(
            _strip_punctuation(name)
        )
        if is_unknown and could_be_patients(columns[place]):
            raise UserError(
                f"{table}: the column {name or place + 1} could be the patient. If so, name it "
                "patient; if not, name it note"
            )
    return chosen


def could_be_patients(cells: list[str]) -> bool:
    """Tells whether the values repeat, and are more than a few classes."""
    filled = list(filter(None, cells))
    return min(MANY_CLASSES, max(len(filled) // 4, 3)) <= len(set(filled)) < len(filled)


def holds_splits(cells: list[str]) -> bool:
    """Tells whether most of the cells name a split."""
    filled = list(filter(None, cells))
    return sum(cell in SPLITS for cell in filled) > len(filled) / 2


def find_named(header: list[str], column: str) -> list[int]:
    """Gives the places of the headings that are most surely that column's."""
    found = (
        [
            place
            for place, name in enumerate(header)
            if re.fullmatch(pattern, _strip_punctuation(name))
        ]
        for pattern in NAMES[column]
    )
    return next(filter(None, found), [])


def _strip_punctuation(name: str) -> str:
    return re.sub(r"[\s_.#()-]", "", name)
