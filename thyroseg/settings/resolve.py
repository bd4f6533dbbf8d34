"""From `params.yaml` to each stage's settings: the model's entry, its recipe, the overrides."""

from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import OWNED
from thyroseg.settings.fetch import Choices, FetchSettings, check_labels, check_patient_folder
from thyroseg.settings.models import Architecture
from thyroseg.settings.named import architecture_of, own_loss_options, own_model_options
from thyroseg.settings.other_models import resolve_init_from, resolve_teacher
from thyroseg.settings.params import AUTO, NONE, Params
from thyroseg.settings.stages import EvaluateSettings, ExportSettings, PreprocessSettings
from thyroseg.settings.train import NetworkSettings, Parallelism, Recipe, TrainSettings
from thyroseg.settings.validation import require_one_of, validated

# A recipe's defaults for later stages. Changing them trains nothing again.
AFTER_TRAINING = ("mirror", "quantise")


class Settings(Frozen):
    """One field for each stage that has settings."""

    fetch: FetchSettings
    preprocess: PreprocessSettings
    train: TrainSettings
    evaluate: EvaluateSettings
    export: ExportSettings


def resolve(params: Params) -> Settings:
    architecture = architecture_of(params.model)
    if params.model not in params.models:
        raise UserError(f"params.yaml has no entry models.{params.model}")
    name = params.recipe_name
    recipe, start, encoder = _recipe(params, name), None, None
    if params.train.init_from != NONE:
        start, theirs = resolve_init_from(params)
        encoder = theirs.encoder
        if params.train.image_size == AUTO and theirs.is_boxed == recipe.boxed:
            recipe = recipe.model_copy(update={"image_size": theirs.preprocessing.image_size})
    parallelism = Parallelism(processes=params.train.processes, machines=params.train.machines)
    _require_a_fit(params, architecture, recipe, parallelism)
    evaluate, export = dict(params.evaluate), dict(params.export)
    for section, key in ((evaluate, "mirror"), (export, "quantise")):
        if section.get(key) == AUTO:
            section[key] = params.recipes[name].get(key, False)
    fetch, network = _fetch(params, architecture, recipe), _network(params, architecture, recipe)
    if start:
        network = network.model_copy(update={"encoder": encoder})
    teachers = params.train.teachers
    if start and recipe.start_teaches and not teachers and not architecture.needs_glands:
        teachers = [start.bundle]
    return Settings(
        fetch=fetch,
        preprocess=PreprocessSettings(image_size=recipe.image_size, boxed=recipe.boxed),
        train=TrainSettings(
            network=network,
            recipe=recipe,
            sizes=_sizes(recipe, architecture),
            fold=params.data.fold,
            seed=params.train.seed,
            init_from=start,
            teachers=tuple(resolve_teacher(each, params, recipe) for each in teachers),
            parallelism=parallelism,
        ),
        evaluate=validated(EvaluateSettings, evaluate, "evaluate."),
        export=validated(ExportSettings, export, "export."),
    )


def require_runnable(settings: Settings) -> None:
    """Not part of `resolve`, since a study still gives such a model its row."""
    if settings.fetch.lacks_glands:
        name = settings.train.network.name
        raise UserError(f"model={name} needs gland masks, which a folder cannot give")


def _require_a_fit(
    params: Params, architecture: Architecture, recipe: Recipe, parallelism: Parallelism
) -> None:
    if recipe.image_size % architecture.size_multiple:
        below = recipe.image_size - recipe.image_size % architecture.size_multiple
        raise UserError(
            f"train.image_size={recipe.image_size}: {params.model} needs a multiple of "
            f"{architecture.size_multiple}, such as {below} or {below + architecture.size_multiple}"
        )
    if recipe.batch_size < (smallest := architecture.smallest_batch * parallelism.total):
        shared = f" in {parallelism.total} processes" if parallelism.total > 1 else ""
        raise UserError(
            f"train.batch_size={recipe.batch_size}: {params.model} needs {smallest} or more{shared}"
        )
    extras = {
        "mirror_consistency": recipe.mirror_consistency,
        "teachers": params.train.teachers,
    }
    if architecture.needs_glands and (used := [key for key, value in extras.items() if value]):
        raise UserError(f"train.{used[0]} does not work with {params.model}")
    if recipe.boxed and (recipe.healthy or recipe.augment.nodule_free or architecture.needs_glands):
        raise UserError(
            f"recipe={params.recipe_name} learns from boxes around nodules, so it takes no healthy "
            "scans, gland masks or nodule-free windows"
        )


def _fetch(params: Params, architecture: Architecture, recipe: Recipe) -> FetchSettings:
    data = params.data
    if data.mask_cut == "peak" and data.dataset != "tn3k":
        raise UserError("data.mask_cut=peak is the rule of TN3K's authors, and for TN3K alone")
    needs = FetchSettings(
        dataset=data.dataset,
        phantoms=None,
        glands=architecture.needs_glands,
        part_of_tg3k=architecture.needs_glands and data.tg3k == "part",
        healthy=recipe.healthy > 0,
        peak_masks=data.mask_cut == "peak",
    )
    if data.dataset != "folder":
        phantoms = data.phantoms if data.dataset == "phantom" else None
        return needs.model_copy(update={"phantoms": phantoms})
    if Path(data.path).resolve().is_relative_to(OWNED.resolve()):
        raise UserError(f"data.path={data.path}: DVC deletes what is in {OWNED}; move the scans")
    labels = data.label if isinstance(data.label, list) else [data.label]
    chosen = None if data.label == AUTO else check_labels(labels, "data.label=")
    level = check_patient_folder(data.patient_folder, "data.patient_folder=")
    choices = Choices(chosen, data.unlabelled, level)
    return needs.model_copy(update={"path": data.path, **choices._asdict()})


def _recipe(params: Params, name: str) -> Recipe:
    overrides = params.recipe_overrides
    fields = {
        key: value for key, value in params.recipes[name].items() if key not in AFTER_TRAINING
    }
    if "epochs" in overrides:  # The user's count is exact.
        fields.pop("min_steps", None)
    recipe = validated(Recipe, fields | overrides, f"recipes.{name}.", overridden=overrides)
    reachable = tuple(sorted({epoch for epoch in recipe.milestones if epoch <= recipe.epochs}))
    if "milestones" in overrides and set(reachable) != set(recipe.milestones):
        raise UserError(
            f"train.milestones={list(recipe.milestones)}: the run ends at epoch {recipe.epochs}"
        )
    loss_options = own_loss_options(recipe.loss, params)
    return recipe.model_copy(update={"milestones": reachable, "loss_options": loss_options})


def _network(params: Params, architecture: Architecture, recipe: Recipe) -> NetworkSettings:
    where, options = f"models.{params.model}", params.models[params.model]
    known = ["recipe", *architecture.switches, *(["encoder"] if architecture.encoders else [])]
    own_options = own_model_options(params.model, params)
    if unknown := options.keys() - {*known, *(own_options or ())}:
        raise UserError(f"{where}.{min(unknown)} is not an option; choose from {', '.join(known)}")
    if architecture.encoders:
        # What follows the dot names timm's weights, which only timm can check.
        encoder = str(options.get("encoder")).partition(".")[0]
        require_one_of(f"{where}.encoder", encoder, architecture.encoders)
    for switch in architecture.switches:
        if not isinstance(options.get(switch), bool):
            raise UserError(f"{where}.{switch}={options.get(switch)}: choose from true, false")
    return NetworkSettings(
        name=params.model,
        builder=architecture.builder,
        image_size=recipe.image_size,
        channels=3 if recipe.normalise == "imagenet" else 1,
        pretrained=params.train.pretrained and bool(architecture.encoders),
        encoder=str(options["encoder"]) if architecture.encoders else None,
        switches={switch: bool(options[switch]) for switch in architecture.switches},
        drop_path=recipe.drop_path,
        own_options=own_options,
    )


def _sizes(recipe: Recipe, architecture: Architecture) -> tuple[int, ...]:
    if architecture.fixed_size:
        return (recipe.image_size,)
    step = architecture.size_multiple
    return tuple(max(64, step * round(share * recipe.image_size / step)) for share in recipe.growth)
