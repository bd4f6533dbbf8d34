"""The project's list of the split that each scan was given, by the id of its pixels."""

import re
from typing import Literal, NamedTuple

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.common.paths import SPLITS, workspace
from thyroseg.settings.fetch import FOLDS

HEADER = "scan,split"
LINE = re.compile(rf"([0-9a-f]+),(test|train|fold [0-{FOLDS - 1}])")


class Place(NamedTuple):
    split: Literal["trainval", "test"]
    fold: int | None
    """The fold that validates on it. None in the test split, and for a scan that only trains."""

    def __str__(self) -> str:
        if self.split == "test":
            return "test"
        return "train" if self.fold is None else f"fold {self.fold}"


TEST, TRAIN_ONLY = Place("test", None), Place("trainval", None)
FOLD_PLACES = [Place("trainval", fold) for fold in range(FOLDS)]
PLACES = {str(place): place for place in (TEST, TRAIN_ONLY, *FOLD_PLACES)}


def read_ledger() -> dict[str, Place]:
    """Gives each listed picture's place, and nothing outside a project."""
    file = workspace() / SPLITS
    lines = file.read_text("utf-8-sig", "replace").splitlines() if file.exists() else []
    ledger: dict[str, Place] = {}
    for number, line in enumerate(lines, start=1):
        if line in (HEADER, ""):
            continue
        entry = LINE.fullmatch(line)
        if not entry or ledger.setdefault(entry[1], PLACES[entry[2]]) != PLACES[entry[2]]:
            raise UserError(
                f"{SPLITS}, line {number}, is not as fetch wrote it; restore it from git"
            )
    return ledger


def add_to_ledger(places: dict[str, Place]) -> None:
    """Lists new pictures. One that has left the folder stays listed, since it may come back."""
    ledger = read_ledger()
    if places.keys() - ledger.keys():
        lines = [f"{scan},{place}" for scan, place in sorted((places | ledger).items())]
        with atomic_file(workspace() / SPLITS) as partial:
            partial.write_text("\n".join([HEADER, *lines, ""]), newline="\n")
