"""The source files that a stage runs, found by following its imports.

DVC reruns a stage when this list changes, and a stopped training run starts afresh.
"""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

OWN_PACKAGES = ("stages", "thyroseg")
INSTALLED = Path(__file__).parents[2]
# It imports a network by the name in the settings, which no import statement shows.
NETWORK_LOADER = "thyroseg.networks.segmenter"


def list_code(stage: str, networks: Iterable[str]) -> str:
    """A line for each module, with its hash. `networks` count only if the stage builds one."""
    sources: dict[str, bytes] = {}
    _follow(f"stages.{stage}", sources)
    if NETWORK_LOADER in sources:
        for name in networks:
            _follow(f"thyroseg.networks.{name}", sources)
    return "".join(
        f"{hashlib.sha256(sources[module]).hexdigest()}  {module}\n" for module in sorted(sources)
    )


def _follow(module: str, sources: dict[str, bytes]) -> None:
    if module not in sources and (file := _file_of(module)):
        sources[module] = file.read_bytes()
        for imported in _imports_in(sources[module]):
            _follow(imported, sources)


def _file_of(module: str) -> Path | None:
    """The project's copy goes before the installed one, as it does for `python -m`."""
    package, *below = module.split(".")
    if package not in OWN_PACKAGES:
        return None
    root = Path() if Path(package, "__init__.py").exists() else INSTALLED
    stem = root.joinpath(package, *below)
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


@cache
def _imports_in(source: bytes) -> list[str]:
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
    return modules
