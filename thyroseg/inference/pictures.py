"""A prediction as picture files."""

import cv2
import numpy as np

from thyroseg.inference.prediction import Prediction
from thyroseg.scans.area import tissue_alone

OUTLINE_BGR = (0, 176, 255)


def mask_png(prediction: Prediction) -> bytes:
    return cv2.imencode(".png", prediction.mask * np.uint8(255))[1].tobytes()


def scan_jpeg(prediction: Prediction) -> bytes:
    return _jpeg(_panes_without_text(prediction))


def overlay_jpeg(prediction: Prediction) -> bytes:
    """Outlines carry their number in the CSV."""
    picture = cv2.cvtColor(_panes_without_text(prediction), cv2.COLOR_GRAY2BGR)
    scale = max(1.0, max(picture.shape) / 500)
    for number, nodule in enumerate(prediction.nodules, start=1):
        outline = nodule.outline - prediction.box[:2]
        cv2.polylines(picture, [outline], True, OUTLINE_BGR, round(1.5 * scale), cv2.LINE_AA)
        x, y = outline[outline[:, 1].argmin()].tolist()
        corner = (x, max(round(y - 6 * scale), round(16 * scale)))
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(
            picture, str(number), corner, font, scale / 2, OUTLINE_BGR, round(scale), cv2.LINE_AA
        )
    return _jpeg(picture)


def _panes_without_text(prediction: Prediction) -> np.ndarray:
    areas = (pane.area for pane in prediction.panes)
    return prediction.box.of(tissue_alone(prediction.frame.grey, areas))


def _jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
