"""Reads the YAML files that users edit."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from thyroseg.common.errors import UserError


class OnceOnlyLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise yaml.YAMLError(f"{name} is given twice, on lines {lines[name]} and {line}")
            lines[name] = line
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> object:
    try:
        return yaml.load(path.read_bytes(), OnceOnlyLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
