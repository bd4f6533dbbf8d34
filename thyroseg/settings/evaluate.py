"""What `evaluate` reads."""

from pydantic import Field, StrictBool

from thyroseg.common.frozen import Frozen


class EvaluateSettings(Frozen):
    test: StrictBool
    threshold: float = Field(gt=0, lt=1)
    min_area: float = Field(ge=0, lt=1)
    """Predicted specks under this share of the scan area are dropped."""
    mirror: StrictBool
