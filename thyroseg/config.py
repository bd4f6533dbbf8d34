"""`params.yaml` to validated, frozen settings: the model's entry, its recipe, the overrides."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, StrictBool, ValidationError

from thyroseg.errors import UserError
from thyroseg.fine_tuning import start_from
from thyroseg.frozen import Frozen
from thyroseg.models.settings import ExportSettings, NetworkSettings
from thyroseg.models.table import ARCHITECTURES, Architecture
from thyroseg.paths import OWNED
from thyroseg.scoring.settings import EvaluateSettings
from thyroseg.sources.settings import FOLDS, DatasetName, FetchSettings
from thyroseg.training.settings import Count, Parallelism, PreprocessSettings, Recipe, TrainSettings
from thyroseg.yaml_files import read_yaml

AUTO, NONE = "auto", "none"
LOCAL_DATA = "data/local"
# A recipe's defaults for later stages. Changing them trains nothing again.
AFTER_TRAINING = ("mirror", "quantise")
S = TypeVar("S", bound=Frozen)


class DataParams(Frozen):
    dataset: DatasetName
    path: str = LOCAL_DATA
    label: Any = AUTO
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
    mirror_consistency: Any = AUTO
    pretrained: StrictBool
    init_from: str = NONE
    processes: Count = 1
    machines: Count = 1
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**32)]


class Params(Frozen):
    model: str
    recipe: str
    loss: str
    data: DataParams
    train: TrainParams
    evaluate: dict[str, Any]
    export: dict[str, Any] = Field(default={"quantise": AUTO})
    models: dict[str, dict[str, Any]]
    recipes: dict[str, dict[str, Any]]


class Settings(Frozen):
    """One field for each stage that has settings."""

    fetch: FetchSettings
    preprocess: PreprocessSettings
    train: TrainSettings
    evaluate: EvaluateSettings
    export: ExportSettings = ExportSettings()


def read_params(path: Path) -> Params:
    return _validated(Params, read_yaml(path), "")


def with_overrides(params: Params, overrides: Mapping[str, object]) -> Params:
    """What `dvc exp run -S KEY=VALUE` makes of them, without writing the file."""
    content = params.model_dump()
    for key, value in overrides.items():
        section, last = _section_of(content, key)
        section[last] = value
    return _validated(Params, content, "")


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


def resolve(params: Params) -> Settings:
    _require_one_of("model", params.model, ARCHITECTURES)
    if params.model not in params.models:
        raise UserError(f"params.yaml has no entry models.{params.model}")
    architecture = ARCHITECTURES[params.model]
    name = _recipe_name(params)
    recipe, start = _recipe(params, name), None
    if params.train.init_from != NONE:
        data = params.data
        start = start_from(params.train.init_from, params.model, data.dataset, data.fold)
        if params.train.image_size == AUTO:
            recipe = recipe.model_copy(update={"image_size": start.image_size})
    if recipe.image_size % architecture.size_multiple:
        below = recipe.image_size - recipe.image_size % architecture.size_multiple
        raise UserError(
            f"train.image_size={recipe.image_size}: {params.model} needs a multiple of "
            f"{architecture.size_multiple}, such as {below} or {below + architecture.size_multiple}"
        )
    parallelism = Parallelism(processes=params.train.processes, machines=params.train.machines)
    if recipe.batch_size < (smallest := architecture.smallest_batch * parallelism.total):
        shared = f" in {parallelism.total} processes" if parallelism.total > 1 else ""
        raise UserError(
            f"train.batch_size={recipe.batch_size}: {params.model} needs {smallest} or more{shared}"
        )
    if recipe.mirror_consistency and architecture.needs_glands:
        raise UserError(f"train.mirror_consistency does not work with {params.model}")
    evaluate, export = dict(params.evaluate), dict(params.export)
    for section, key in ((evaluate, "mirror"), (export, "quantise")):
        if section.get(key) == AUTO:
            section[key] = params.recipes[name].get(key, False)
    fetch, network = _fetch(params, architecture), _network(params, architecture, recipe)
    if start:
        network = network.model_copy(update={"encoder": start.encoder})
    return Settings(
        fetch=fetch,
        preprocess=PreprocessSettings(image_size=recipe.image_size),
        train=TrainSettings(
            network=network,
            recipe=recipe,
            sizes=_sizes(recipe, architecture),
            fold=params.data.fold,
            seed=params.train.seed,
            init_from=start.point if start else None,
            parallelism=parallelism,
        ),
        evaluate=_validated(EvaluateSettings, evaluate, "evaluate."),
        export=_validated(ExportSettings, export, "export."),
    )


def require_runnable(settings: Settings) -> None:
    """Not part of `resolve`, since a study still gives such a model its row."""
    if settings.fetch.lacks_glands:
        name = settings.train.network.name
        raise UserError(f"model={name} needs gland masks, which a folder cannot give")


def describe(params: Params, settings: Settings) -> str:
    """`-S` stays in params.yaml for the next run, so say what is in force."""
    train, recipe = settings.train, settings.train.recipe
    overrides = {_typed_as(key): value for key, value in _overrides(params).items()}
    if params.recipe != AUTO:
        overrides["recipe"] = params.recipe
    encoder = train.network.encoder
    start = "pretrained" if train.network.pretrained else "from random weights"
    start = f"from {train.init_from.bundle}" if train.init_from else start
    if params.data.path != LOCAL_DATA and params.data.dataset != "folder":
        overrides["data.path"] = f"{params.data.path} (unused without data.dataset=folder)"
    return (
        f"{params.model} ({f'{encoder}, ' if encoder else ''}{start}) on {params.data.dataset} "
        f"fold {train.fold}, seed {train.seed}\n"
        f"recipe {_recipe_name(params)}: {recipe.loss}, {recipe.epochs} epochs, "
        f"{recipe.image_size} px\n"
        f"overrides: {', '.join(f'{key}={value}' for key, value in overrides.items()) or 'none'}"
    )


def _fetch(params: Params, architecture: Architecture) -> FetchSettings:
    data = params.data
    if data.dataset != "folder":
        phantoms = data.phantoms if data.dataset == "phantom" else None
        return FetchSettings(
            dataset=data.dataset, phantoms=phantoms, glands=architecture.needs_glands
        )
    if Path(data.path).resolve().is_relative_to(OWNED.resolve()):
        raise UserError(f"data.path={data.path}: DVC deletes what is in {OWNED}; move the scans")
    labels = data.label if isinstance(data.label, list) else [data.label]
    if data.label != AUTO and not (labels and all(type(v) is int and 0 < v < 256 for v in labels)):
        raise UserError(f"data.label={data.label}: should be auto, 1 to 255, or a list of those")
    chosen = None if data.label == AUTO else tuple(labels)
    return FetchSettings(
        dataset="folder",
        phantoms=None,
        glands=architecture.needs_glands,
        path=data.path,
        labels=chosen,
    )


def _recipe_name(params: Params) -> str:
    own = params.recipe == AUTO
    name = params.models[params.model].get("recipe") if own else params.recipe
    _require_one_of(f"models.{params.model}.recipe" if own else "recipe", name, params.recipes)
    return str(name)


def _overrides(params: Params) -> dict[str, Any]:
    given = {"loss": params.loss, **dict(params.train)}
    return {
        key: value for key, value in given.items() if key in Recipe.model_fields and value != AUTO
    }


def _typed_as(field: str) -> str:
    return field if field == "loss" else f"train.{field}"


def _recipe(params: Params, name: str) -> Recipe:
    overrides = _overrides(params)
    fields = {
        key: value for key, value in params.recipes[name].items() if key not in AFTER_TRAINING
    }
    recipe = _validated(Recipe, fields | overrides, f"recipes.{name}.", overridden=overrides)
    reachable = tuple(sorted({epoch for epoch in recipe.milestones if epoch <= recipe.epochs}))
    if "milestones" in overrides and set(reachable) != set(recipe.milestones):
        raise UserError(
            f"train.milestones={list(recipe.milestones)}: the run ends at epoch {recipe.epochs}"
        )
    return recipe.model_copy(update={"milestones": reachable})


def _network(params: Params, architecture: Architecture, recipe: Recipe) -> NetworkSettings:
    where, options = f"models.{params.model}", params.models[params.model]
    known = ["recipe", *architecture.switches, *(["encoder"] if architecture.encoders else [])]
    if unknown := options.keys() - set(known):
        raise UserError(f"{where}.{min(unknown)} is not an option; choose from {', '.join(known)}")
    if architecture.encoders:
        # What follows the dot names timm's weights, which only timm can check.
        encoder = str(options.get("encoder")).partition(".")[0]
        _require_one_of(f"{where}.encoder", encoder, architecture.encoders)
    for switch in architecture.switches:
        if not isinstance(options.get(switch), bool):
            raise UserError(f"{where}.{switch}={options.get(switch)}: choose from true, false")
    return NetworkSettings(
        name=params.model,
        builder=architecture.builder,
        image_size=recipe.image_size,
        channels=3 if recipe.normalise == "imagenet" else 1,
        pretrained=params.train.pretrained and bool(architecture.encoders),
        encoder=options.get("encoder"),
        switches={switch: options[switch] for switch in architecture.switches},
        drop_path=recipe.drop_path,
    )


def _sizes(recipe: Recipe, architecture: Architecture) -> tuple[int, ...]:
    if architecture.fixed_size:
        return (recipe.image_size,)
    step = architecture.size_multiple
    return tuple(max(64, step * round(share * recipe.image_size / step)) for share in recipe.growth)


def _require_one_of(key: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UserError(f"{key}={value}: choose from {', '.join(choices)}")


def _validated(kind: type[S], content: object, prefix: str, overridden: Collection[str] = ()) -> S:
    """Names the first bad value by the key that the user typed."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)]
        key = _typed_as(path[0]) if path and path[0] in overridden else prefix + ".".join(path)
        if problem["type"] == "missing":
            raise UserError(f"params.yaml lacks {key}") from None
        rule = problem["msg"].replace("Input should", "should").replace("Value error, ", "")
        rule = "no such setting" if problem["type"] == "extra_forbidden" else rule
        rule = "should be a list, such as [10, 20]" if problem["type"] == "tuple_type" else rule
        raise UserError(f"{key or 'params.yaml'}={problem['input']}: {rule}") from None
