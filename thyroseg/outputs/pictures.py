"""A prediction as picture files."""

import cv2
import numpy as np

from thyroseg.inference.frame_prediction import FramePrediction
from thyroseg.inference.nodule import OUTLINE_RGB
from thyroseg.scan_area.wiping import keep_tissue_alone

OUTLINE_BGR = OUTLINE_RGB[::-1]


def encode_mask(mask: np.ndarray) -> bytes:
    """Gives a mask as a black and white PNG."""
    # Runs of one value need no filter, and pack sooner and smaller without.
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", mask.view(np.uint8) * np.uint8(255), unfiltered)[1].tobytes()


def encode_scan(prediction: FramePrediction) -> bytes:
    """Gives the frame's panes as a JPEG, without their text."""
    return _encode_jpeg(_wipe_panes(prediction))


def encode_overlay(prediction: FramePrediction) -> bytes:
    """Gives the panes as a JPEG, with each outline and its lesion's number."""
    picture = cv2.cvtColor(_wipe_panes(prediction), cv2.COLOR_GRAY2BGR)
    scale = max(1.0, max(picture.shape) / 500)
    for nodule in prediction.found:
        outline = nodule.outline - prediction.box[:2]
        cv2.polylines(picture, [outline], True, OUTLINE_BGR, round(1.5 * scale), cv2.LINE_AA)
        x, y = outline[outline[:, 1].argmin()].tolist()
        corner = (x, max(round(y - 6 * scale), round(16 * scale)))
        label, font = str(nodule.lesion), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, label, corner, font, scale / 2, OUTLINE_BGR, round(scale), cv2.LINE_AA)
    return _encode_jpeg(picture)


def _wipe_panes(prediction: FramePrediction) -> np.ndarray:
    return prediction.box.of(keep_tissue_alone(prediction.grey, prediction.areas))


def _encode_jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
