"""`thyroseg.predict`. The command and the server take its frames one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike

from thyroseg.bundle.model import Model, load_model
from thyroseg.inference.frame_prediction import FramePrediction, predict_frame
from thyroseg.inference.rows import Row
from thyroseg.inference.spacing import GivenSpacing, checked_spacing
from thyroseg.scans.sources import Source, frames_of, name_of


@dataclass(frozen=True, eq=False)
class Prediction:
    frames: list[FramePrediction]

    @property
    def nodules(self) -> list[Row]:
        """One for each nodule in each frame."""
        return [nodule for frame in self.frames for nodule in frame.nodules]

    @property
    def rows(self) -> list[Row]:
        """As in `nodules.csv`: the nodules, and a note for each pane without any."""
        return [row for frame in self.frames for row in frame.rows]


def predict(
    source: Source,
    model: Model | str | PathLike[str] = "accurate",
    spacing: GivenSpacing | None = None,
) -> Prediction:
    """Outlines and measures the nodules in a file, a NumPy array or a pydicom data set.

    `model` is what `load_model` takes or gives. `spacing` is millimetres a pixel, as one number
    or as (across, down), and is used where the source has no calibration of its own.
    """
    return Prediction(list(predict_frames(source, model, spacing)))


def predict_frames(
    source: Source,
    model: Model | str | PathLike[str] = "accurate",
    spacing: GivenSpacing | None = None,
) -> Iterator[FramePrediction]:
    """Like `predict`, a frame at a time, so that a long loop's results do not fill the memory."""
    millimetres = None if spacing is None else checked_spacing(spacing)
    frames, name = frames_of(source), name_of(source)
    loaded = model if isinstance(model, Model) else load_model(model)
    return (predict_frame(loaded, frame, millimetres, name) for frame in frames)
