"""A project's own models and losses: one file each, in `own/`."""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from thyroseg.common.errors import UserError
from thyroseg.common.paths import OWN_CODE


def own_names() -> list[str]:
    stems = (file.stem for file in OWN_CODE.glob("[!_]*.py"))
    return sorted(filter(str.isidentifier, stems))


def own_module(name: str) -> str:
    return f"{OWN_CODE.name}.{name}"


def own_function(
    name: str, function: str, given: tuple[str, ...], options: Mapping[str, object]
) -> Callable[..., Any]:
    """With its options filled in. `given` names the arguments that the caller will pass first."""
    # `python -m` puts the project on the path, and the `thyroseg` command does not.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    file = f"{OWN_CODE.name}/{name}.py"
    found = getattr(import_module(own_module(name)), function, None)
    if not callable(found):
        raise UserError(f"{file} needs a function {function}({', '.join(given)}, ...)")
    try:
        inspect.signature(found).bind(*given, **options)
    except TypeError as cause:
        raise UserError(f"{file}: {function} does not fit params.yaml: {cause}") from None
    return partial(found, **options)
