"""The size of a pixel, where the user gives it."""

from collections.abc import Sequence

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.scans.frame import Spacing

MAX_SPACING_MM = 10
GivenSpacing = float | Sequence[float] | str


def typed_spacing(text: str) -> Spacing | None:
    """From a form's field, which may be left empty."""
    return checked_spacing(text.strip()) if text.strip() else None


def checked_spacing(given: GivenSpacing) -> Spacing:
    """As text, `0.08` or `0.08x0.1`. No comma, which is a decimal point to half the world."""
    is_text = isinstance(given, str)
    try:
        values = np.array(str(given).lower().split("x") if is_text else given, float).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    if len(values) not in (1, 2) or not ((values > 0) & (values <= MAX_SPACING_MM)).all():
        pair = "0.08x0.1" if is_text else "(0.08, 0.1)"
        raise UserError(
            f"spacing {given!r}: give millimetres a pixel, as 0.08, or {pair} for across x down"
        )
    return Spacing(float(values[0]), float(values[-1]))
