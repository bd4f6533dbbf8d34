"""Turns voxels into pictures, the right way up.

3D Slicer, ITK-SNAP and DICOM lay a picture with its rows toward the patient's left and its columns
toward the back, and its first pixel at the origin. A tool that stores the voxels in another order
says so in their directions, and moves the origin to match.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from thyroseg.scans.frame import Spacing, UnreadableScan, refuse_if_too_large

MAX_MEGABYTES = 512
MOST_LAYERS = 64


@dataclass(frozen=True)
class Voxels:
    layers: np.ndarray
    """(layers, frames, height, width). A scan's layers are its colours."""
    is_oriented: bool
    """False where a script saved a bare array, which may be either way round."""
    is_as_stored: bool
    spacing: Spacing | None
    spacing_source: str
    fields: Mapping[str, object] = field(default_factory=dict)
    """Of an NRRD file's header."""


def refuse_if_too_many(sizes: Sequence[int], bytes_each: int = 1) -> None:
    """Refuses a file that is too large by its header alone, before anything is unpacked."""
    if math.prod(map(int, sizes)) * bytes_each > MAX_MEGABYTES * 1_000_000:
        raise UnreadableScan(f"unpacked, it is over the limit of {MAX_MEGABYTES} MB")


def turn_upright(
    layers: np.ndarray, directions: np.ndarray | None, origin: np.ndarray, spacing_source: str
) -> Voxels:
    """Puts the voxels in a picture's order.

    `layers` is (layers, i, j, k). `directions` has each axis's step in a row, in LPS.
    """
    if len(layers) > MOST_LAYERS:
        raise UnreadableScan(f"it has over {MOST_LAYERS} layers; save the frames as its slices")
    steps = np.eye(3) if directions is None else directions
    lengths = np.linalg.norm(steps, axis=1)
    along = np.abs(steps).argmax(1)
    is_level = along[2] == 2 and np.count_nonzero(np.abs(steps) > 1e-3 * lengths[:, None]) == 3
    is_oriented, order, flipped = directions is not None, [0, 1, 2], []
    if is_level:
        order = np.argsort(along).tolist()
        backward = [axis for axis in range(3) if steps[axis, along[axis]] < 0]
        flipped = [axis for axis in backward if abs(origin[along[axis]]) > lengths[axis] / 2]
        layers = np.flip(layers, tuple(axis + 1 for axis in flipped))
        # With the origin unmoved, backward axes are a script's identity matrix, and no geometry.
        is_oriented &= not set(backward) - {2, *flipped}
    if layers.shape[3] > 1 and 1 in layers.shape[1:3]:  # One picture, standing on another axis.
        order = sorted(range(3), key=lambda axis: layers.shape[axis + 1] == 1)
    across, down, through = order
    pictures = layers.transpose(0, through + 1, down + 1, across + 1)
    refuse_if_too_large(pictures.shape[3], pictures.shape[2])
    spacing = Spacing(float(lengths[across]), float(lengths[down]))
    is_real = min(spacing) > 0 and not spacing.is_placeholder
    is_as_stored = order == [0, 1, 2] and not flipped
    return Voxels(pictures, is_oriented, is_as_stored, spacing if is_real else None, spacing_source)
