"""The run record: all that tables and figures need of one run, without data or weights."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.evaluation.image import ImageScore
from thyroseg.training.log import TrainingLog

Split = Literal["val", "test"]
RECORD_FORMAT = 3


class DataDescription(Frozen):
    dataset: str
    credit: str
    fingerprint: str


class SplitScores(Frozen):
    metrics: dict[str, int | float]
    images: tuple[ImageScore, ...]


class RunRecord(Frozen):
    format: int
    thyroseg_version: str
    settings: dict[str, dict[str, Any]]
    """By stage. Plain data, so that a record outlives changes to the settings classes."""
    data: DataDescription
    healthy: DataDescription | None = None
    """The healthy scans that it trained on."""
    held_out_healthy: DataDescription | None = None
    """Those on which its false alarms were counted."""
    training: TrainingLog
    scores: dict[Split, SplitScores]
    """Of the best epoch's weights."""
    milestones: dict[int, dict[Split, SplitScores]]
    start: dict[Split, SplitScores] | None = None
    """Of the model that a fine-tuning run started from."""

    def as_bytes(self, indent: int | None = 2) -> bytes:
        # Most scans have no patient and no millimetres, and git tracks a record for each run.
        content = self.model_dump_json(indent=indent, exclude_defaults=True)
        return content.encode() + b"\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > RECORD_FORMAT:
                raise UserError(
                    f"{path} is a format {content['format']} run record; upgrade thyroseg"
                )
            return cls.model_validate(content)
        except ValidationError, ValueError, KeyError, TypeError:
            raise UserError(f"{path} is not a whole run record") from None
