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
    from thyroseg.inference.lesions import Lesion, Volume, volume
    from thyroseg.inference.rows import Row
    from thyroseg.prediction import Prediction, predict, predict_frames
else:
    _MODULES = {
        "FramePrediction": "inference.frame_prediction",
        "Lesion": "inference.lesions",
        "Model": "bundle.model",
        "Prediction": "prediction",
        "Row": "inference.rows",
        "Volume": "inference.lesions",
        "load_model": "bundle.model",
        "predict": "prediction",
        "predict_frames": "prediction",
        "score": "evaluation.masks",
        "volume": "inference.lesions",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'thyroseg' has no attribute {name!r}")
        return getattr(import_module(f"thyroseg.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
