"""The lines that `configure` prints."""

from pathlib import Path

from thyroseg.common.paths import LOCAL_DATA
from thyroseg.settings.changes import list_changes
from thyroseg.settings.params import Params
from thyroseg.settings.resolve import Settings


def describe(params: Params, settings: Settings) -> str:
    """Says what is in force, since `-S` stays in params.yaml for the next run."""
    train, recipe = settings.train, settings.train.recipe
    overrides = {key: change.value for key, change in list_changes(params).items()}
    if params.train.teachers:
        overrides["train.teachers"] = f"[{', '.join(params.train.teachers)}]"
    encoder = train.network.encoder
    start = "pretrained" if train.network.pretrained else "from random weights"
    start = f"from {train.init_from.bundle}" if train.init_from else start
    if Path(params.data.path) != LOCAL_DATA and params.data.dataset != "folder":
        overrides["data.path"] = f"{params.data.path} (unused without data.dataset=folder)"
    return (
        f"{params.model} ({f'{encoder}, ' if encoder else ''}{start}) on {params.data.dataset} "
        f"fold {train.fold}, seed {train.seed}\n"
        f"recipe {params.recipe_name}: {recipe.loss}, {recipe.epochs} epochs, "
        f"{recipe.image_size} px\n"
        f"overrides: {', '.join(f'{key}={value}' for key, value in overrides.items()) or 'none'}"
    )
