"""The rows of `lesions.csv`: one for each nodule, however many frames show it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from thyroseg.inference.rows import COLUMNS, Row

OWN_COLUMNS = ("file", "lesion", "first_frame", "last_frame", "frames_seen", "largest_frame")
OF_LARGEST = tuple(key for key in COLUMNS if key not in (*OWN_COLUMNS, "frame", "note"))
LESION_COLUMNS = (*OWN_COLUMNS, *OF_LARGEST)


@dataclass(frozen=True)
class Lesion:
    number: int
    frames: tuple[int, ...]
    """Those that it was outlined in."""
    largest: Row
    """Its outline with the largest area."""

    @property
    def cells(self) -> dict[str, object]:
        first, last, largest = self.frames[0], self.frames[-1], self.largest
        own = largest.file, self.number, first, last, len(self.frames), largest.frame
        return dict(zip(OWN_COLUMNS, own, strict=True)) | {
            key: getattr(largest, key) for key in OF_LARGEST
        }


def lesions_of(rows: Iterable[Row]) -> list[Lesion]:
    """Of one source."""
    by_number: dict[int, list[Row]] = defaultdict(list)
    for row in rows:
        if row.lesion:
            by_number[row.lesion].append(row)
    return [
        Lesion(
            number,
            tuple(sorted({row.frame for row in own})),
            max(own, key=lambda row: row.area_px or 0),
        )
        for number, own in sorted(by_number.items())
    ]
