"""A study as data: rows of `-S` overrides, and the budgets that size them."""

from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import STUDIES
from thyroseg.common.yaml_files import read_yaml

Budget = Literal["gpu", "cpu", "paper"]
Overrides = dict[str, Any]
Metric = Literal["dice", "dice_from_iou", "iou", "precision", "recall", "accuracy", "auc"]
DATA = Path(__file__).with_name("data")
BUILT_IN = ("losses", "networks", "epochs", "benchmark", "ablation")
T = TypeVar("T", bound=Frozen)


class RowDefinition(Frozen):
    label: str
    set: Overrides
    gpu: Overrides = Field(default_factory=dict)
    paper: Overrides = Field(default_factory=dict)
    cpu: Overrides = Field(default_factory=dict)
    """Each is added at that budget alone."""
    published: str | None = None
    """A key of published.csv."""


class Study(Frozen):
    title: str
    note: str = ""
    rows: tuple[RowDefinition, ...] = Field(min_length=1)
    metrics: tuple[Metric, ...] = Field(default=("dice", "iou"), min_length=1)
    reference: str | None = None
    """The label of the row that every other is compared with."""
    paper_folds: tuple[int, ...] = Field(default=(0,), min_length=1)
    extras: Literal["milestones", "model_bars", "masks"] | None = None

    @model_validator(mode="after")
    def _labels_name_one_row(self) -> Self:
        labels = [row.label for row in self.rows]
        if len(set(labels)) < len(labels) or self.reference not in (None, *labels):
            raise ValueError("labels should differ, and reference should be one of them")
        return self


class ModelBudget(Frozen):
    set: Overrides = Field(default_factory=dict)
    minutes: float | None = None
    """Of one run, where that is not the budget's usual time."""


class Budgets(Frozen):
    defaults: Overrides
    h100_minutes: dict[str, float]
    gpu: dict[str, ModelBudget]
    paper: dict[str, ModelBudget]
    cpu: dict[str, ModelBudget]


def study_names() -> list[str]:
    own = sorted(path.stem for path in STUDIES.glob("*.yaml"))
    return list(dict.fromkeys([*BUILT_IN, *own]))


def read_study(name: str) -> Study:
    """The project's `studies/NAME.yaml` goes before a built-in study of that name."""
    if name not in study_names():
        raise UserError(f"there is no study {name}; choose from {', '.join(study_names())}")
    own = STUDIES / f"{name}.yaml"
    return read_definition(Study, own if own.exists() else DATA / own.name)


def read_budgets() -> Budgets:
    return read_definition(Budgets, DATA / "budgets.yaml")


def read_definition(kind: type[T], path: Path) -> T:
    try:
        return kind.model_validate(read_yaml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the study"
        raise UserError(f"{path}: {where}: {problem['msg']}") from None
