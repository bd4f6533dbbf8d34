"""The papers' figures, as fractions. Each Dice is filed under its kind."""

import csv
from functools import cache

import pandas as pd

from thyroseg.common.errors import UserError
from thyroseg.studies.definition import DATA


def published(key: str | None) -> dict[str, float]:
    if key is not None and key not in _figures():
        raise UserError(f"published={key}: choose from {', '.join(_figures())}")
    return _figures()[key] if key else {}


def published_milestones() -> pd.DataFrame:
    """Paper B's Table 2, by epoch."""
    rows = pd.DataFrame(row for row in _figures().values() if "epoch" in row)
    return rows.astype({"epoch": int}).set_index("epoch")


@cache
def _figures() -> dict[str, dict[str, float]]:
    with (DATA / "published.csv").open(newline="") as file:
        return {
            row["key"]: {key: float(text) for key, text in row.items() if text and key != "key"}
            for row in csv.DictReader(file)
        }
