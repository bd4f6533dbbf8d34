"""Has the `boxed` model outline the nodules that a team has only boxed or measured."""

import threading
from functools import cache

import numpy as np

from thyroseg.bundle.model import Model, load_model
from thyroseg.ingest.rows import Pixels
from thyroseg.scan_area.cropping import fill_boxes
from thyroseg.scan_area.grid import to_mask

_LOADING = threading.Lock()


def complete_mask(pixels: Pixels) -> np.ndarray:
    """Gives the team's own outlines, and the model's outline in each of their boxes."""
    mask = pixels.outlines
    for box in pixels.boxes:
        with _LOADING:
            model = _load_boxed()
        found = model.map(pixels.frame.grey, box)
        # The team says that there is a nodule, so the likeliest part counts even if it is unlikely.
        threshold = min(model.description.threshold, float(found.on_model_grid.max()) / 2)
        outline = to_mask(found.on_model_grid, found.source, threshold, min_area=0).mask
        mask = mask | (outline & fill_boxes([pixels.area.box], mask.shape))
    return mask


@cache
def _load_boxed() -> Model:
    return load_model("boxed")
