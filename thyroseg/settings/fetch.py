"""What `fetch` reads."""

from typing import Literal

from thyroseg.common.frozen import Frozen

FOLDS = 5
DatasetName = Literal["tn3k", "phantom", "folder"]


class FetchSettings(Frozen):
    dataset: DatasetName
    phantoms: int | None
    """How many to generate; None for any other data set."""
    glands: bool = False
    """Whether the model also needs scans with gland masks."""
    path: str | None = None
    labels: tuple[int, ...] | None = None
    """Of a folder: where it is, and which mask values are the nodule."""
    healthy: bool = False
    """Whether the recipe also needs scans without a nodule."""
    peak_masks: bool = False
    """Whether TN3K's masks keep only their brightest value, as its authors read them."""

    @property
    def lacks_glands(self) -> bool:
        return self.glands and self.dataset == "folder"
