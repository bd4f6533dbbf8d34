"""`params.yaml` as the user wrote it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, StrictBool

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import RECIPES
from thyroseg.common.yaml_files import read_yaml
from thyroseg.settings.fetch import FOLDS, DatasetName, Unlabelled
from thyroseg.settings.train import Count, Recipe
from thyroseg.settings.validation import require_one_of, validated

AUTO, NONE = "auto", "none"
FINE_TUNE = "fine_tune"
UNSET = object()
"""As the value of an override, it takes its key out."""


class DataParams(Frozen):
    dataset: DatasetName
    path: str
    label: Any
    unlabelled: Unlabelled = "auto"
    patient_folder: Any = AUTO
    mask_cut: Literal["half", "peak"]
    tg3k: Literal["whole", "part"] = "whole"
    phantoms: Annotated[int, Field(strict=True, ge=20, le=100_000)]
    fold: Annotated[int, Field(strict=True, ge=0, lt=FOLDS)]


class TrainParams(Frozen):
    """`Recipe` checks the fields that override it."""

    image_size: Any
    epochs: Any
    max_steps: Any
    batch_size: Any
    lr: Any
    milestones: Any
    mirror_consistency: Any
    healthy: Any
    pretrained: StrictBool
    init_from: str
    teachers: list[str]
    processes: Count
    machines: Count
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**32)]


class Params(Frozen):
    model: str
    recipe: str
    loss: str
    data: DataParams
    train: TrainParams
    evaluate: dict[str, Any]
    export: dict[str, Any]
    models: dict[str, dict[str, JsonValue]]
    losses: dict[str, dict[str, JsonValue]]
    recipes: dict[str, dict[str, Any]]
    """Those of `recipes.yaml`, with the changes that `params.yaml` makes to them."""

    @property
    def recipe_name(self) -> str:
        key, name = f"models.{self.model}.recipe", self.models[self.model].get("recipe")
        if self.recipe != AUTO:
            key, name = "recipe", self.recipe
        elif self.train.init_from != NONE:
            key, name = "recipe", FINE_TUNE
        require_one_of(key, name, self.recipes)
        return str(name)

    @property
    def recipe_overrides(self) -> dict[str, Any]:
        given = {"loss": self.loss, **dict(self.train)}
        return {
            key: value
            for key, value in given.items()
            if key in Recipe.model_fields and value != AUTO
        }


def read_params(path: Path) -> Params:
    """The recipes lie apart, as `dvc exp show` has a column for each key of `params.yaml`."""
    params, file = validated(Params, read_yaml(path), ""), path.with_name(RECIPES.name)
    recipes = read_yaml(file)
    if not isinstance(recipes, dict):
        raise UserError(f"{RECIPES} should hold recipes by their names")
    for name in params.recipes.keys() - recipes.keys():
        if "image_size" not in params.recipes[name]:  # A slip of the pen, and no whole recipe.
            require_one_of("recipes", name, recipes)
    return validated(
        Params, params.model_dump() | {"recipes": _merged(recipes, params.recipes)}, ""
    )


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def with_overrides(params: Params, overrides: Mapping[str, object]) -> Params:
    """What `dvc exp run -S KEY=VALUE` makes of them, without writing the file."""
    content = params.model_dump()
    for key, value in overrides.items():
        section, last = _section_of(content, key)
        if value is UNSET:
            del section[last]
        else:
            section[last] = value
    return validated(Params, content, "")


def _section_of(content: Any, key: str) -> tuple[dict[str, Any], str]:
    *sections, last = key.split(".")
    for name in sections:
        content = content.get(name) if isinstance(content, dict) else None
    if not isinstance(content, dict) or last not in content:
        raise UserError(f"params.yaml lacks {key}")
    return content, last
