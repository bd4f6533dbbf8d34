"""Pastes a cropped scan into a made-up scanner frame: margins, banner, text, scale, grey bar."""

import cv2
import numpy as np

from thyroseg.scans.box import Box

SETTINGS = ("L12-5", "FR 28Hz", "GAIN 54", "DR 60", "MI 0.9", "TIS 0.1", "D 4.0cm", "MAP 3")


def in_scanner_frame(scan: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Box]:
    """The frame, and where the scan lies in it."""
    left, top, right, bottom = rng.integers((110, 70, 110, 40), (300, 160, 300, 160)).tolist()
    box = Box(left, top, left + scan.shape[1], top + scan.shape[0])
    frame = np.full((box.bottom + bottom, box.right + right), rng.choice([0, 0, 0, 16]), np.uint8)
    if rng.random() < 0.5:
        frame[:55] = rng.integers(30, 110)
    thickness = int(rng.integers(1, 3))

    def write(text: str, x: int, y: int) -> None:
        cv2.putText(
            frame, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (235,), thickness, cv2.LINE_AA
        )

    write("GENERAL HOSPITAL   PHANTOM, TEST   ID 000000", 10, 22)
    write("01/01/2000 12:00:00   THYROID", 10, 45)
    write("RT LOBE TRANS", left + 20, box.bottom + 28)
    for line, text in enumerate(SETTINGS):
        write(text, 8, 90 + 20 * line)
    for depth, y in enumerate(range(top, box.bottom, 40)):
        frame[y : y + 2, box.right + 6 : box.right + 16] = 220
        write(str(depth), box.right + 20, y + 6)
    frame[top : top + 128, box.right + 65 : box.right + 85] = np.arange(255, 0, -2)[:, None]
    box.of(frame)[:] = scan
    if rng.random() < 0.5:
        _, jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 90])
        frame = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return frame, box
