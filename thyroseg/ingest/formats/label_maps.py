"""Labels in NIfTI and NRRD, as ITK-SNAP and 3D Slicer save them."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from thyroseg.ingest.formats.region import Label, Marks, NoNodule, OtherLength, OtherSize, Region
from thyroseg.ingest.formats.shapes import paste
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.reading import read_head
from thyroseg.scans.voxels import read_voxels
from thyroseg.scans.voxels.nifti import is_shown_upside_down

MOST_VALUES = 64
# Slicer may save only the box around the segments, and then says where the box starts.
OFFSET = "Segmentation_ReferenceImageExtentOffset"


class LabelMap:
    def __init__(
        self, path: Path, only_frame: int | None, names: Mapping[int, str], voxel_scan: Path | None
    ) -> None:
        """`voxel_scan` is its scan, if that is NIfTI or NRRD too."""
        with path.open("rb") as file:
            self.voxels = read_voxels(file)
        self.only_frame, self.names = only_frame, names
        # A scan that a script saved the same way is the same way round.
        self.is_oriented = self.voxels.is_oriented or voxel_scan is not None
        self.is_upside_down = self.voxels.is_as_stored and _is_shown_upside_down(voxel_scan)
        self.offset = list(map(int, str(self.voxels.fields.get(OFFSET, "")).split()))
        if not self.voxels.is_as_stored:  # The offset counts along the stored axes.
            self.offset = []
        self.segments = _read_segments(self.voxels.fields)
        self.is_empty = not self.voxels.layers.any()

    def read(self, frame: Frame) -> Marks | None:
        """Gives the regions in that frame's slice."""
        left, top, first = self.offset or (0, 0, 0)
        count, slices = 1 if self.only_frame else frame.count, self.voxels.layers.shape[1]
        if first + slices > count or (slices < count and not self.offset):
            raise OtherLength(first + slices)
        index = 0 if self.only_frame else frame.number - 1 - first
        if not 0 <= index < slices:
            return None
        planes = self._fit_to_scan(self.voxels.layers[:, index], frame.grey.shape)
        regions = [
            Region(
                self.segments.get((layer, value), Label(self.names.get(value), value)),
                partial(self._draw, plane, value, left, top, frame.grey.shape),
            )
            for layer, plane in enumerate(planes)
            for value in _list_values(plane)
        ]
        return Marks(regions, self.is_empty)

    def _draw(
        self, plane: np.ndarray, value: int, left: int, top: int, shape: tuple[int, ...]
    ) -> np.ndarray:
        mask = paste(plane == value, left, top, shape)
        return mask[::-1] if self.is_upside_down else mask

    def _fit_to_scan(self, planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        height, width = planes.shape[1:]
        if (
            self.offset
            and self.offset[0] + width <= shape[1]
            and self.offset[1] + height <= shape[0]
        ):
            return planes
        if not self.is_oriented and (width, height) == shape:
            if width == height:
                raise UnreadableScan(
                    "it has no geometry, and a square could be either way round; save it from "
                    "3D Slicer, ITK-SNAP or SimpleITK, or as PNG"
                )
            return planes.swapaxes(1, 2)
        if (height, width) != shape:
            raise OtherSize(height, width)
        return planes


def _read_segments(fields: Mapping[str, object]) -> dict[tuple[int, int], Label]:
    """Gives Slicer's names by layer and value. Before 4.11, each segment had a layer of its own."""
    segments = {}
    for key, name in fields.items():
        if found := re.fullmatch(r"(Segment(\d+)_)Name", key):
            value = int(str(fields.get(f"{found[1]}LabelValue", 1)))
            layer = int(str(fields.get(f"{found[1]}Layer", found[2])))
            segments[layer, value] = Label(str(name), value)
    return segments


def _list_values(plane: np.ndarray) -> list[int]:
    values = np.unique(plane[plane != 0])
    if len(values) > MOST_VALUES or (values < 0).any() or (values != np.rint(values)).any():
        raise NoNodule("it holds a scan or probabilities, and not whole label values")
    return [int(value) for value in values]


def _is_shown_upside_down(scan: Path | None) -> bool:
    if not scan:
        return False
    with scan.open("rb") as file:
        return not read_head(file).startswith(b"NRRD") and is_shown_upside_down(file)
