"""The rows of `nodules.csv`."""

from dataclasses import dataclass, fields

from thyroseg.common.journal import Status


@dataclass(frozen=True, kw_only=True)
class Row:
    """None stands for an empty cell."""

    mask: str | None = None
    file: str | None
    frame: int
    nodule: int | None = None
    """0 where the model looked and found none, and None where it could not look."""
    area_px: int | None = None
    max_diameter_px: float | None = None
    height_px: int | None = None
    width_px: int | None = None
    area_mm2: float | None = None
    max_diameter_mm: float | None = None
    height_mm: float | None = None
    width_mm: float | None = None
    height_to_width: float | None = None
    confidence: float | None = None
    note: str | None = None
    pane: int | None = None
    spacing_x_mm: float | None = None
    spacing_y_mm: float | None = None
    spacing_source: str | None = None
    model: str
    lesion: int | None = None
    centre_x_px: float | None = None
    centre_y_px: float | None = None
    corrected: str | None = None
    agreement: float | None = None
    review: str | None = None
    interpolated: str | None = None
    """It is "yes" in a frame that the network did not see itself."""
    status: Status = "unchecked"
    """What a person has made of its file."""


COLUMNS = tuple(field.name for field in fields(Row))
