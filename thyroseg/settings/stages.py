"""What `preprocess`, `evaluate` and `export` read."""

from pydantic import Field, StrictBool

from thyroseg.common.frozen import Frozen


class PreprocessSettings(Frozen):
    image_size: int
    boxed: bool = False
    """Whether a sample is one nodule with its surroundings, and not a whole scan."""


class EvaluateSettings(Frozen):
    test: StrictBool
    threshold: float = Field(gt=0, lt=1)
    min_area: float = Field(ge=0, lt=1)
    """Predicted specks under this share of the scan area are dropped."""
    mirror: StrictBool


class ExportSettings(Frozen):
    quantise: StrictBool
