"""How a project's settings differ from the defaults. `-S` leaves its changes in `params.yaml`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from thyroseg.common.paths import RECIPES
from thyroseg.common.yaml_files import read_yaml
from thyroseg.settings.params import UNSET, Params

# `init` starts from this copy, since the `params.yaml` of a checkout is one that people change.
DEFAULT_PARAMS = Path(__file__).with_name("defaults.yaml")


class Change(NamedTuple):
    value: Any
    default: Any
    """`UNSET` for a recipe's field that `recipes.yaml` does not have."""


def list_changes(params: Params) -> dict[str, Change]:
    """Gives each changed setting by its dotted key. A project's own models and recipes are none."""
    defaults = read_yaml(DEFAULT_PARAMS) | {"recipes": read_yaml(RECIPES)}
    return dict(_compare(params.model_dump(), defaults, ()))


def _compare(ours: Any, theirs: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Change]]:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        if ours != theirs:
            yield ".".join(path), Change(ours, theirs)
        return
    is_in_a_recipe = path[:1] == ("recipes",) and len(path) > 1
    for key, value in ours.items():
        if key in theirs or is_in_a_recipe:
            yield from _compare(value, theirs.get(key, UNSET), (*path, key))
