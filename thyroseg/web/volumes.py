"""The volumes of nodules that a user has paired in two planes."""

from dataclasses import asdict, fields

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.spreadsheets import format_csv_table
from thyroseg.inference.lesions import Volume, volume
from thyroseg.inference.rows import Row
from thyroseg.web.answer import Json

PLANES, PLACE = ("transverse", "longitudinal"), ("file", "frame", "nodule")
VOLUME_COLUMNS = (
    *(f"{plane}_{key}" for plane in PLANES for key in PLACE),
    *(field.name for field in fields(Volume)),
    "corrected",
)


class Pairs(Frozen):
    pairs: list[tuple[Row, Row]]


def measure_pairs(given: Pairs) -> Json:
    """Gives each pair's volume, or the reason why it has none, and the table of the volumes."""
    answers: list[Json] = []
    for pair in given.pairs:
        places = {
            f"{plane}_{key}": getattr(row, key)
            for plane, row in zip(PLANES, pair, strict=True)
            for key in PLACE
        }
        corrected = " ".join(sorted({row.corrected for row in pair if row.corrected})) or None
        try:
            answers.append(places | asdict(volume(*pair)) | {"corrected": corrected})
        except UserError as cause:
            answers.append({"detail": str(cause)})
    measured = (each for each in answers if "detail" not in each)
    return {"volumes": answers, "csv": format_csv_table(measured, VOLUME_COLUMNS)}
