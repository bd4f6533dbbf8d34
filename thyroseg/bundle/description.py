"""What a bundle's `bundle.json` says of its model."""

from typing import Literal

from pydantic import Field

from thyroseg.common.frozen import Frozen

# A bundle states the lowest format that holds it, so that earlier releases open what they can.
PLAIN_FORMAT, BUNDLE_FORMAT = 1, 2


class Preprocessing(Frozen):
    """A field with one choice is there to tell other programs what to do."""

    image_size: int = Field(gt=0)
    crop: Literal["scan_area", "window_around_box"] = "scan_area"
    resize: Literal["stretch_to_square"] = "stretch_to_square"
    pixels: Literal["grey_0_to_1"] = "grey_0_to_1"


class Description(Frozen):
    format: int = PLAIN_FORMAT
    thyroseg_version: str
    model: str
    encoder: str | None
    parameters: int
    preprocessing: Preprocessing
    threshold: float = Field(gt=0, lt=1)
    min_area: float = Field(ge=0, lt=1)
    mirror: bool
    """Whether the graph averages over the mirror image."""
    training_data: dict[str, str | int]
    scores: dict[str, dict[str, int | float]]

    @property
    def is_boxed(self) -> bool:
        return self.preprocessing.crop == "window_around_box"
