"""What `fetch` reads."""

from typing import Literal

from thyroseg.frozen import Frozen

FOLDS = 5


class FetchSettings(Frozen):
    dataset: Literal["tn3k", "phantom"]
    phantoms: int | None
    """How many to generate; None for any other data set."""
