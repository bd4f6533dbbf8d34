"""A study as data: rows of `-S` overrides, and the budgets that size them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationError, field_validator, model_validator

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import STUDIES
from thyroseg.common.yaml_files import read_yaml
from thyroseg.evaluation.summary import METRIC_KEYS
from thyroseg.settings.fetch import FOLDS

Budget = Literal["gpu", "cpu", "paper", "own"]
"""The last is no budget: the runs have the settings of params.yaml."""
Overrides = dict[str, Any]
Fold = Annotated[int, Field(strict=True, ge=0, lt=FOLDS)]
DATA = Path(__file__).with_name("data")
BUILT_IN = ("losses", "networks", "epochs", "benchmark", "ablation")


class RowDefinition(Frozen):
    label: str
    set: Overrides
    gpu: Overrides = Field(default_factory=dict)
    paper: Overrides = Field(default_factory=dict)
    cpu: Overrides = Field(default_factory=dict)
    """Each is added at that budget alone."""
    published: str | None = None
    """A key of published.csv."""
    budgets: tuple[Budget, ...] = get_args(Budget)
    """Those at which the table has this row."""
    folds: tuple[Fold, ...] = ()
    """In place of the study's."""
    ensemble: bool = False
    """Whether the row scores its folds' models as one, and not each alone."""


class Study(Frozen):
    title: str
    note: str = ""
    rows: tuple[RowDefinition, ...] = Field(min_length=1)
    metrics: tuple[str, ...] = Field(default=("dice", "iou"), min_length=1)
    reference: str | None = None
    """What every row is compared with: a row's label, a shipped model or a bundle."""
    folds: tuple[Fold, ...] = ()
    """Each row runs on each of them, at any budget."""
    paper_folds: tuple[Fold, ...] = Field(default=(0,), min_length=1)
    extras: Literal["milestones", "model_bars", "masks"] | None = None

    def list_rows(self, budget: Budget) -> list[RowDefinition]:
        """Gives the rows of the table at that budget."""
        return [row for row in self.rows if budget in row.budgets]

    @property
    def reference_model(self) -> str | None:
        """The reference, where it is a finished model and no row."""
        return None if self.reference in [row.label for row in self.rows] else self.reference

    @property
    def _knows_its_reference(self) -> bool:
        model = self.reference_model
        return not model or model in ("accurate", "fast") or model.endswith(".thyroseg")

    @model_validator(mode="after")
    def _labels_name_one_row(self) -> Self:
        labels = [row.label for row in self.rows]
        if len(set(labels)) < len(labels) or not self._knows_its_reference:
            raise ValueError(
                "labels should differ, and reference should be one of them, accurate, fast, "
                "or a bundle"
            )
        if self.reference_model and self.extras:
            raise ValueError("a study with extras takes no model as its reference")
        return self

    @model_validator(mode="after")
    def _folds_are_named_once(self) -> Self:
        for row in self.rows:
            folds = row.folds or self.folds
            if len(set(folds)) < len(folds) or (folds and "data.fold" in row.set):
                raise ValueError("folds should differ, and then no row may set data.fold")
            if row.ensemble and len(folds) < 2:
                raise ValueError("an ensemble needs two or more folds")
        return self

    @field_validator("metrics")
    @classmethod
    def _are_known(cls, metrics: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [metric for metric in metrics if metric not in METRIC_KEYS]:
            raise ValueError(f"{unknown[0]} is none of {', '.join(METRIC_KEYS)}")
        return metrics


class ModelBudget(Frozen):
    set: Overrides = Field(default_factory=dict)
    minutes: float | None = None
    """Of one run, where that is not the budget's usual time."""


class Budgets(Frozen):
    trainers: dict[str, str]
    """What trained the records of a commit, where that was not the pipeline."""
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


def default_budget(name: str) -> Budget:
    """A study of the user's own is about their settings, which a budget would replace."""
    return "own" if (STUDIES / f"{name}.yaml").exists() else "cpu"


def read_budgets() -> Budgets:
    return read_definition(Budgets, DATA / "budgets.yaml")


def read_definition[T: Frozen](kind: type[T], path: Path) -> T:
    try:
        return kind.model_validate(read_yaml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the study"
        raise UserError(f"{path}: {where}: {problem['msg']}") from None
