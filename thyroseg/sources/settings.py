"""What `fetch` reads."""

from typing import Literal

from thyroseg.frozen import Frozen

FOLDS = 5
DatasetName = Literal["tn3k", "phantom"]


class FetchSettings(Frozen):
    dataset: DatasetName
    phantoms: int | None
    """How many to generate; None for any other data set."""
    glands: bool = False
    """Whether the model also needs scans with gland masks."""
