"""Draws the README's example: a phantom in a scanner frame, and its overlay.

python -m benchmarks.example
"""

from pathlib import Path

import numpy as np
from PIL import Image

import thyroseg
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.data.anatomy import make_phantom
from thyroseg.outputs.pictures import encode_overlay


def example() -> tuple[np.ndarray, np.ndarray]:
    """The frame, and its true mask."""
    phantom = make_phantom(0, (340, 440))
    frame, box = in_scanner_frame(phantom.image, np.random.default_rng(3))
    truth = np.zeros(frame.shape, bool)
    box.of(truth)[:] = phantom.nodule
    return frame, truth


if __name__ == "__main__":
    frame, _ = example()
    Image.fromarray(frame).save("examples/phantom.png", optimize=True)
    overlay = encode_overlay(thyroseg.predict(frame).frames[0])
    Path("examples/phantom_overlay.jpg").write_bytes(overlay)
