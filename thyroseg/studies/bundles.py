"""A study's bundles, in a folder for each row, from which `thyroseg ensemble` takes them."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from thyroseg.common.atomic import atomic_file
from thyroseg.common.paths import STUDY_BUNDLES
from thyroseg.settings.fetch import FOLDS
from thyroseg.studies.results import Result


def copy_bundles(study: str, rows: list[Result]) -> Iterator[Path]:
    """Any that an earlier form of the study left go, or a wildcard would take them in."""
    names = [re.sub(r"[^\w-]+", "_", row.label).strip("_").lower() for row in rows]
    for place, (name, row) in enumerate(zip(names, rows, strict=True), start=1):
        is_clear = name and names.count(name) == 1
        folder = STUDY_BUNDLES / study / (name if is_clear else f"{name}.{place}".lstrip("."))
        made = {run.settings.train.fold: run.bundle_file for run in row.runs if run.record}
        for fold in range(FOLDS):
            target = folder / f"fold{fold}.thyroseg"
            if fold in made and made[fold].exists():
                with atomic_file(target) as partial:
                    shutil.copyfile(made[fold], partial)
                yield target
            else:
                target.unlink(missing_ok=True)
