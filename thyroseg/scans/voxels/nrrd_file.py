"""NRRD files that hold their own data."""

import bz2
import gzip
import io
import math
from dataclasses import replace
from typing import Any, BinaryIO

import nrrd
import numpy as np

from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.voxels.grid import MAX_MEGABYTES, Voxels, refuse_if_too_many, upright

UNPACKERS: dict[str, Any] = {"gzip": gzip, "gz": gzip, "bzip2": bz2, "bz2": bz2}
WIDEST_VALUE = 8
TO_LPS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}


def read_nrrd(file: BinaryIO) -> Voxels:
    header = nrrd.read_header(file)
    if {"data file", "datafile"} & header.keys():
        raise UnreadableScan("its voxels lie in another file; save it as one .nrrd")
    refuse_if_too_many(header["sizes"])
    array = nrrd.read_data(*_unpacked(header, file))
    steps = np.array(header.get("space directions", np.eye(array.ndim)), float)
    # An axis without a direction lists colours, or 3D Slicer's layers of overlapping segments.
    listing = np.flatnonzero(np.isnan(steps).any(1))
    layers = np.moveaxis(array, listing[0], 0) if listing.size else array[None]
    steps = np.delete(steps, listing, axis=0)
    if len(steps) not in (2, 3) or listing.size > 1:
        raise UnreadableScan("it is neither a picture nor a stack of them")
    signs = TO_LPS.get(header.get("space", "").lower(), (1, 1, 1))
    directions, origin = np.eye(3), np.zeros(3)
    directions[: len(steps), : steps.shape[1]] = steps
    origin[: steps.shape[1]] = header.get("space origin", 0)
    voxels = upright(
        layers.reshape((*layers.shape, 1)[:4]),
        directions * signs if "space directions" in header else None,
        origin * signs,
        "space directions",
    )
    return replace(voxels, fields=header)


def _unpacked(header: dict[str, Any], file: BinaryIO) -> tuple[dict[str, Any], io.BytesIO]:
    """pynrrd would unpack all that the file holds, whatever its header says."""
    unpacker = UNPACKERS.get(header["encoding"])
    if not unpacker and header["encoding"] != "raw":
        raise UnreadableScan("its voxels are written as text; save it with gzip or raw")
    most = min(math.prod(header["sizes"].tolist()) * WIDEST_VALUE, MAX_MEGABYTES * 1_000_000)
    content = (unpacker.open(file) if unpacker else file).read(most + 1)
    refuse_if_too_many([len(content)])
    if len(content) > most:
        raise UnreadableScan("it holds more voxels than its header says")
    return header | {"encoding": "raw"}, io.BytesIO(content)
