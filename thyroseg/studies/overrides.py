"""Settings as the `-S` options of `dvc exp run`."""

import json
import re
from pathlib import Path

from thyroseg.settings.changes import list_changes
from thyroseg.settings.params import UNSET, Params
from thyroseg.studies.definition import Overrides

# The data and the machines are the user's under any budget.
KEPT = (
    *("data.dataset", "data.path", "data.label", "data.unlabelled", "data.patient_folder"),
    *("data.phantoms", "train.processes", "train.machines"),
)
PLAIN = re.compile(r"[\w./+-]+", re.ASCII)


def with_resets(own: Overrides, params: Params) -> Overrides:
    """Adds what undoes each earlier `-S`, but for those that say where the run takes place."""
    changes = list_changes(params).items()
    return own | {key: e.default for key, e in changes if key not in own and key not in KEPT}


def as_options(overrides: Overrides) -> list[str]:
    """Spells them for `dvc exp run`."""
    return [word for item in overrides.items() for word in ("-S", _spell(*item))]


def for_a_copy(folder: str | None) -> Overrides:
    """A queued or temporary run has a copy of the project, without the scans that git ignores."""
    if not folder or Path(folder).is_absolute():
        return {}
    return {"data.path": Path(folder).resolve().as_posix()}


def _spell(key: str, value: object) -> str:
    if value is UNSET:
        return f"~{key}"
    # params.yaml holds a recipe's field only once it has been changed, and ++ adds it.
    return f"{'++' if key.startswith('recipes.') else ''}{key}={_typed(value)}"


def _typed(value: object) -> str:
    """Spells a value in the grammar of `-S`, in which most signs and letters need quotes."""
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    if not isinstance(value, str):
        return json.dumps(value, separators=(",", ":"))
    escaped = value.replace("'", "\\'")
    return value if PLAIN.fullmatch(value) else f"'{escaped}'"
