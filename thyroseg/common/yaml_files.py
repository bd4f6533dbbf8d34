"""Reads and edits the YAML that users write, with the library that DVC uses for it."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from thyroseg.common.errors import UserError


def read_yaml(path: Path) -> Any:
    """Reads a file. A key that is given twice is an error."""
    return parse_yaml(path.read_bytes(), str(path))


def parse_yaml(text: bytes | str, name: str) -> Any:
    """Parses the text, and calls it by that name in any error."""
    try:
        return deepcopy(_parse(text))
    except YAMLError as error:
        cause = str(getattr(error, "problem", None) or error).partition(" with value ")[0]
        mark = getattr(error, "problem_mark", None)
        place = f", on line {mark.line + 1}" if mark else ""
        raise UserError(f"{name} is not valid YAML: {' '.join(cause.split())}{place}") from None


@lru_cache(16)
def _parse(text: bytes | str) -> Any:
    """The parser is slow, and a study reads the same few files for each of its runs."""
    return YAML(typ="safe", pure=True).load(text)


def edit_yaml(path: Path, edit: Callable[[Any], None]) -> None:
    """Lets `edit` change a file's content, and keeps its comments."""
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    content = yaml.load(path)
    edit(content)
    yaml.dump(content, path)
