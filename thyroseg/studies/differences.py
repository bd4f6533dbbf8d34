"""A study's table of paired differences from its reference."""

import re

from thyroseg.evaluation.summary import NAMES
from thyroseg.reports.table import Cell, Table
from thyroseg.studies.results import Result
from thyroseg.studies.tables import SPLIT_NAMES, list_with_intervals


def differences_table(name: str, pairs: list[tuple[Result, Result]], noise: str) -> list[Table]:
    """No table until both sides of a pair have run, on the same scans."""
    pairs = [(result, other) for result, other in pairs if other.is_a_reference_for(result)]
    if not pairs:
        return []
    split = SPLIT_NAMES[pairs[0][0].split]
    units = "patients" if any(scan.group for scan in pairs[0][0].scans) else "scans"
    note = (
        f"In brackets: the 95% interval of a paired bootstrap over the {split} {units}. It leaves "
        "out the noise between training runs. The detectable difference is the true one that so "
        f"many {units} would show four times in five. {noise}"
    )
    title = "Differences" if split == "test" else f"Differences: {split}"
    rows = [_difference(*pair) for pair in pairs]
    return [Table(f"{name}-differences", title, rows, [note.strip()], "+.4f")]


def seed_noise(benchmark: list[Result]) -> str:
    seeds = [row for row in benchmark if re.fullmatch(r"compact( \(seed \d\))?", row.label)]
    dices = [dice for row in seeds if (dice := row.mean("dice")) is not None]
    if len(dices) < 2:
        return "The seeds of compact that measure that noise have not been run at this budget."
    spread = max(dices) - min(dices)
    return f"At this budget, {len(dices)} seeds of compact span {spread:.4f} in Dice."


def _difference(result: Result, other: Result) -> dict[str, Cell]:
    compared = {NAMES[key]: result.minus(other, key) for key in list_with_intervals(other)}
    name, (headline, detectable) = next(iter(compared.items()))
    row: dict[str, Cell] = {"row": result.label, "minus": other.label}
    row |= {name: each.difference for name, each in compared.items()}
    row |= {"on these scans": headline.direction, f"detectable {name}": detectable}
    shared = [
        key
        for key in ("iou", "dice_unstated")
        if key in result.published and key in other.published
    ]
    if shared:
        column = "IoU, published" if shared[0] == "iou" else "Dice, published"
        row[column] = result.published[shared[0]] - other.published[shared[0]]
    return row
