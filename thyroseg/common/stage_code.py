"""The source files that a stage runs, found by following its imports.

DVC reruns a stage when this list changes, and a stopped training run starts afresh.
"""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from thyroseg.common.errors import UserError
from thyroseg.common.paths import OWN_CODE

FOLLOWED_PACKAGES = ("stages", "thyroseg", OWN_CODE.name)
INSTALLED = Path(__file__).parents[2]
# It imports a network by the name in the settings, which no import statement shows.
NETWORK_LOADER = "thyroseg.networks.segmenter"


def list_code(stage: str, named: Iterable[str]) -> str:
    """A line for each module, with its hash.

    `named` are the modules that the settings name. They count only if the stage builds a network.
    """
    sources: dict[str, bytes] = {}
    _follow(f"stages.{stage}", sources)
    if NETWORK_LOADER in sources:
        for module in named:
            _follow(module, sources)
    return "".join(
        f"{hashlib.sha256(sources[module]).hexdigest()}  {module}\n" for module in sorted(sources)
    )


def _follow(module: str, sources: dict[str, bytes]) -> None:
    if module not in sources and (file := _file_of(module)):
        sources[module] = file.read_bytes()
        try:
            imports = _imports_in(sources[module], module.rpartition(".")[0])
        except SyntaxError as error:
            raise UserError(f"{file}, line {error.lineno}: {error.msg}") from None
        for imported in imports:
            _follow(imported, sources)


def _file_of(module: str) -> Path | None:
    """The project's copy goes before the installed one, as it does for `python -m`."""
    package, *below = module.split(".")
    if package not in FOLLOWED_PACKAGES:
        return None
    is_here = package == OWN_CODE.name or Path(package, "__init__.py").exists()
    root = Path() if is_here else INSTALLED
    stem = root.joinpath(package, *below)
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


@cache
def _imports_in(source: bytes, package: str) -> list[str]:
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            modules += [module, *(f"{module}.{each.name}" for each in node.names)]
    return modules
