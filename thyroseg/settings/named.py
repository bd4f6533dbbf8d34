"""The model or loss that a name stands for: a built-in one, or a file in the project's `own/`."""

from collections.abc import Collection

from pydantic import JsonValue

from thyroseg.common.errors import UserError
from thyroseg.common.own_code import own_names
from thyroseg.common.paths import OWN_CODE
from thyroseg.settings.models import ARCHITECTURES, OWN, Architecture
from thyroseg.settings.params import Params
from thyroseg.settings.train import BUILT_IN_LOSSES

Options = dict[str, JsonValue]


def architecture_of(name: str) -> Architecture:
    return OWN if _is_own("model", name, ARCHITECTURES) else ARCHITECTURES[name]


def own_model_options(name: str, params: Params) -> Options | None:
    if architecture_of(name) is not OWN:
        return None
    return {key: value for key, value in params.models.get(name, {}).items() if key != "recipe"}


def own_loss_options(name: str, params: Params) -> Options | None:
    if unused := params.losses.keys() - set(own_names()):
        raise UserError(f"losses.{min(unused)} has no file {OWN_CODE.name}/{min(unused)}.py")
    return params.losses.get(name, {}) if _is_own("loss", name, BUILT_IN_LOSSES) else None


def _is_own(key: str, name: str, built_in: Collection[str]) -> bool:
    has_file = name in own_names()
    if has_file and name in built_in:
        raise UserError(f"{OWN_CODE.name}/{name}.py has the name of a built-in {key}; rename it")
    if not has_file and name not in built_in:
        raise UserError(
            f"{key}={name}: choose from {', '.join(built_in)}, or name a file in {OWN_CODE.name}/. "
            "A queued run sees only the files that git tracks"
        )
    return has_file
