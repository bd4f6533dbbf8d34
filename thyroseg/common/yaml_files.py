"""Reads the YAML files that users edit."""

import re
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


# YAML 1.2, which DVC writes, has 1e-05 for a number. To PyYAML that is text.
OnceOnlyLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def read_yaml(path: Path) -> object:
    try:
        return yaml.load(path.read_bytes(), OnceOnlyLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
