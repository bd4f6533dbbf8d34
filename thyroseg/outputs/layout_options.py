"""`--area` and `--panes`, each for the whole run or, after `FILE=`, for one file."""

import os
from collections import defaultdict
from collections.abc import Sequence

from thyroseg.common.errors import UserError
from thyroseg.inference.arguments import check_layout
from thyroseg.outputs.naming import Input
from thyroseg.scan_area.given_layout import GivenLayout

EVERY_FILE = ""


class LayoutOptions:
    def __init__(self, areas: Sequence[str] = (), panes: Sequence[str] = ()) -> None:
        given: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for kind, options in enumerate((areas, panes)):
            for name, _, value in (option.rpartition("=") for option in options):
                given[name][kind].append(value)
        if any(len(counts) > 1 for _, counts in given.values()):
            raise UserError("--panes is given twice for the same files; give it once")
        self.by_name = {
            name: check_layout(";".join(boxes) if boxes else None, *counts)
            for name, (boxes, counts) in given.items()
        }

    def choose(self, file: Input) -> GivenLayout:
        """Gives what was said of this file, or else of the run."""
        own = (layout for name, layout in self.by_name.items() if _is_named(file, name))
        return next(own, self.by_name.get(EVERY_FILE, GivenLayout()))

    def require_files(self, inputs: Sequence[Input]) -> None:
        """Refuses a mistyped name, whose file would otherwise be measured the old way unseen."""
        for name in self.by_name.keys() - {EVERY_FILE}:
            if not any(_is_named(file, name) for file in inputs):
                raise UserError(f"--area or --panes names {name}, which is not among the scans")


def _is_named(file: Input, name: str) -> bool:
    """Takes its name in the table, or its path."""
    is_its_path = os.path.abspath(name) == os.path.abspath(file.path)
    return name != EVERY_FILE and (is_its_path or os.path.normpath(name) == str(file.relative))
