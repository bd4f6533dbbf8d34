"""What `fetch` reads."""

import re
from collections.abc import Sequence
from typing import Literal

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen

FOLDS = 5
DatasetName = Literal["tn3k", "phantom", "folder"]
Labels = tuple[int | str, ...]
"""Each a value in the masks, or a name."""


class FetchSettings(Frozen):
    dataset: DatasetName
    phantoms: int | None
    """How many to generate; None for any other data set."""
    glands: bool = False
    """Whether the model also needs scans with gland masks."""
    path: str | None = None
    labels: Labels | None = None
    """Of a folder: where it is, and which labels are the nodule."""
    healthy: bool = False
    """Whether the recipe also needs scans without a nodule."""
    peak_masks: bool = False
    """Whether TN3K's masks keep only their brightest value, as its authors read them."""

    @property
    def lacks_glands(self) -> bool:
        return self.glands and self.dataset == "folder"


def checked_labels(given: Sequence[object], typed_as: str) -> Labels:
    labels = [int(str(each)) if str(each).isdecimal() else each for each in given]
    values = [each for each in labels if type(each) is int and 0 < each < 2**16]
    names = [each for each in labels if isinstance(each, str) and re.search(r"[^\W\d]", each)]
    if not labels or len(values) + len(names) < len(labels):
        shown = given[0] if len(given) == 1 else given
        raise UserError(f"{typed_as}{shown}: should be a label's name, or a value from 1 to 65535")
    return (*values, *names)
