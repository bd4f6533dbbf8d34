"""NumPy arrays, read as a picture file with the same pixels would be."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from thyroseg.scans.depth import GreyScale
from thyroseg.scans.frame import Frame, UnreadableScan, refuse_if_too_large

# Grey, RGB or RGBA. No scan is so narrow, so such a last axis is never its width.
CHANNELS = (1, 3, 4)


def read_array(array: np.ndarray) -> Iterator[Frame]:
    """Yields the frames in an array."""
    has_channels = array.ndim > 2 and array.shape[-1] in CHANNELS
    pixels = array[..., :3] if has_channels else array[..., None]
    if pixels.ndim not in (3, 4) or not pixels.size:
        raise UnreadableScan(
            f"an array of shape {array.shape} is no scan; give (height, width) or "
            "(frames, height, width), with any colour in a last axis"
        )
    pages = pixels if pixels.ndim == 4 else pixels[None]
    refuse_if_too_large(pages.shape[2], pages.shape[1])
    if array.dtype.kind not in "uif":
        raise UnreadableScan(f"an array of {array.dtype} is no scan; give its brightness")
    if array.dtype.kind == "f" and pages.min() < 0:
        raise UnreadableScan("the array holds negative floats; give the scan before normalising it")
    scale = None if array.dtype == np.uint8 else GreyScale.of(pages)
    for index, page in enumerate(pages):
        # A copy, so that the caller may fill its array with the next frame.
        shown = np.array(scale.applied(page) if scale else page, order="C")
        colour = shown if shown.shape[-1] == 3 else None
        grey = shown[..., 0] if colour is None else np.asarray(Image.fromarray(colour).convert("L"))
        yield Frame(grey, number=index + 1, count=len(pages), colour=colour)
