"""Segment and measure thyroid nodules in ultrasound. For research only.

Each name is imported when it is first used, so that `import thyroseg` takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from thyroseg.common.errors import UserError
from thyroseg.common.version import __version__

__all__ = [
    "FramePrediction",
    "Lesion",
    "Model",
    "Prediction",
    "Row",
    "UserError",
    "Volume",
    "__version__",
    "load_model",
    "predict",
    "predict_frames",
    "score",
    "volume",
]

if TYPE_CHECKING:
    from thyroseg.bundle.model import Model, load_model
    from thyroseg.evaluation.masks import score
    from thyroseg.inference.frame_prediction import FramePrediction
    from thyroseg.inference.lesions import Lesion
    from thyroseg.inference.prediction import Prediction, predict, predict_frames
    from thyroseg.inference.rows import Row
    from thyroseg.inference.volumes import Volume, volume
else:
    _MODULES = {
        "FramePrediction": "inference.frame_prediction",
        "Lesion": "inference.lesions",
        "Model": "bundle.model",
        "Prediction": "inference.prediction",
        "Row": "inference.rows",
        "Volume": "inference.volumes",
        "load_model": "bundle.model",
        "predict": "inference.prediction",
        "predict_frames": "inference.prediction",
        "score": "evaluation.masks",
        "volume": "inference.volumes",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'thyroseg' has no attribute {name!r}")
        return getattr(import_module(f"thyroseg.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
