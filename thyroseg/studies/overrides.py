"""Settings as the `-S` options of `dvc exp run`."""

import json
import re
from pathlib import Path

from thyroseg.settings.params import Params, value_of
from thyroseg.studies.definition import Overrides

PLAIN = re.compile(r"[\w./+-]+", re.ASCII)


def with_resets(own: Overrides, defaults: Overrides, params: Params) -> Overrides:
    """An earlier `-S` stays in params.yaml, and must not leak into a run."""
    return own | {
        key: value
        for key, value in defaults.items()
        if key not in own and value_of(params, key) != value
    }


def as_options(overrides: Overrides) -> list[str]:
    return [
        word
        for key, value in overrides.items()
        # params.yaml holds a recipe's field only once it has been changed, and ++ adds it.
        for word in ("-S", f"{'++' if key.startswith('recipes.') else ''}{key}={_typed(value)}")
    ]


def for_a_copy(folder: str | None) -> Overrides:
    """A queued or temporary run has a copy of the project, without the scans that git ignores."""
    if not folder or Path(folder).is_absolute():
        return {}
    return {"data.path": Path(folder).resolve().as_posix()}


def _typed(value: object) -> str:
    """Spells a value in the grammar of `-S`, in which most signs and letters need quotes."""
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    if not isinstance(value, str):
        return json.dumps(value, separators=(",", ":"))
    escaped = value.replace("'", "\\'")
    return value if PLAIN.fullmatch(value) else f"'{escaped}'"
