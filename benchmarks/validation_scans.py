"""The scans on which a model may be studied, and its masks of them."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import thyroseg
from thyroseg import Model
from thyroseg.data.raw import Sample, read_raw_index

ModelName = Annotated[str, typer.Option("--model")]


def validation_scans(model: Model, raw: Path) -> list[Sample]:
    fold = model.description.training_data["fold"]
    return [sample for sample in read_raw_index(raw).samples if sample.fold == fold]


def mask_in(grey: np.ndarray, model: Model) -> np.ndarray:
    (frame,) = thyroseg.predict(grey, model).frames
    assert frame.mask is not None  # Only colour has none.
    return frame.mask
