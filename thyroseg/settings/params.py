"""`params.yaml` as the user wrote it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.yaml_files import read_yaml
from thyroseg.settings.fetch import FOLDS, DatasetName
from thyroseg.settings.train import Count, Recipe
from thyroseg.settings.validation import require_one_of, validated

AUTO, NONE = "auto", "none"


class DataParams(Frozen):
    dataset: DatasetName
    path: str
    label: Any
    mask_cut: Literal["half", "peak"]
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
    models: dict[str, dict[str, Any]]
    recipes: dict[str, dict[str, Any]]

    @property
    def recipe_name(self) -> str:
        own = self.recipe == AUTO
        name = self.models[self.model].get("recipe") if own else self.recipe
        require_one_of(f"models.{self.model}.recipe" if own else "recipe", name, self.recipes)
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
    return validated(Params, read_yaml(path), "")


def with_overrides(params: Params, overrides: Mapping[str, object]) -> Params:
    """What `dvc exp run -S KEY=VALUE` makes of them, without writing the file."""
    content = params.model_dump()
    for key, value in overrides.items():
        section, last = _section_of(content, key)
        section[last] = value
    return validated(Params, content, "")


def value_of(params: Params, key: str) -> object:
    section, last = _section_of(params.model_dump(), key)
    return section[last]


def _section_of(content: Any, key: str) -> tuple[dict[str, Any], str]:
    *sections, last = key.split(".")
    for name in sections:
        content = content.get(name) if isinstance(content, dict) else None
    if not isinstance(content, dict) or last not in content:
        raise UserError(f"params.yaml lacks {key}")
    return content, last
