"""NRRD files that hold their own data."""

import bz2
import gzip
import io
import math
from dataclasses import replace
from typing import Any, BinaryIO

import nrrd
import numpy as np

from thyroseg.scans.frame import DamagedScan, UnreadableScan
from thyroseg.scans.voxels.grid import MAX_MEGABYTES, Voxels, refuse_if_too_many, turn_upright

UNPACKERS: dict[str, Any] = {"gzip": gzip, "gz": gzip, "bzip2": bz2, "bz2": bz2}
WIDEST_VALUE = 8
MILLIMETRES = {
    **dict.fromkeys(("um", "micron", "microns", "micrometer", "micrometre"), 0.001),
    **dict.fromkeys(("mm", "millimeter", "millimeters", "millimetre", "millimetres"), 1),
    **dict.fromkeys(("cm", "centimeter", "centimeters", "centimetre", "centimetres"), 10),
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1000),
    **dict.fromkeys(("pixel", "pixels", "px"), 1),
}
TO_LPS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}


def read_nrrd(file: BinaryIO) -> Voxels:
    header = nrrd.read_header(file)
    if {"data file", "datafile"} & header.keys():
        raise UnreadableScan("its voxels lie in another file; save it as one .nrrd")
    if not {"sizes", "encoding"} <= header.keys():
        raise DamagedScan("the NRRD file is cut off or damaged")
    refuse_if_too_many(header["sizes"])
    array = nrrd.read_data(*_unpack(header, file))
    steps = _read_steps(header, array.ndim)
    # An axis without a direction lists colours, moments, or 3D Slicer's overlapping segments.
    listing = np.flatnonzero(np.isnan(steps).any(1)).tolist()
    times = [axis for axis in listing if _is_time(header, axis)]
    others = [axis for axis in listing if axis not in times]
    spatial = [axis for axis in range(array.ndim) if axis not in listing]
    if len(spatial) not in (2, 3) or len(others) > 1 or len(times) > 1:
        raise UnreadableScan("it is neither a picture nor a stack of them")
    sizes = [*(array.shape[axis] for axis in spatial), 1]
    if times and sizes[2] > 1:
        raise UnreadableScan("it is a sequence of volumes; save one volume, or one slice of each")
    layers = array.transpose(*others, *spatial, *times)
    layers = layers.reshape(array.shape[others[0]] if others else 1, *sizes[:2], -1)
    signs = TO_LPS.get(header.get("space", "").lower(), (1, 1, 1))
    directions, origin = np.eye(3), np.zeros(3)
    directions[: len(spatial), : steps.shape[1]] = steps[spatial]
    origin[: steps.shape[1]] = header.get("space origin", 0)
    scale = _read_millimetres_a_unit(header)
    voxels = turn_upright(
        layers, scale * directions * signs, scale * origin * signs, "space directions"
    )
    # Asked again in the file's own unit, where a converter's placeholder is 1.
    is_real = "space directions" in header or "spacings" in header
    is_real = is_real and not np.allclose(np.linalg.norm(directions[:2], axis=1), 1)
    return replace(
        voxels,
        fields=header,
        is_oriented=voxels.is_oriented and "space directions" in header,
        spacing=voxels.spacing if is_real else None,
    )


def _read_steps(header: dict[str, Any], axes: int) -> np.ndarray:
    """Gives a row for each axis: its step in space, or NaN where it is no direction in space."""
    if "space directions" in header:
        return np.array(header["space directions"], float)
    kinds = header.get("kinds", ["domain"] * axes)
    spatial = [axis for axis, kind in enumerate(kinds) if kind in ("domain", "space", "???")]
    steps = np.full((axes, len(spatial)), np.nan)
    steps[spatial] = np.diag(np.nan_to_num(header.get("spacings", np.ones(axes)), nan=1)[spatial])
    return steps


def _is_time(header: dict[str, Any], axis: int) -> bool:
    """Tells a sequence's frames from a segmentation's layers. 3D Slicer calls both a list."""
    kind = header["kinds"][axis] if "kinds" in header else None
    return kind == "time" or (kind == "list" and not any(k.startswith("Segment") for k in header))


def _read_millimetres_a_unit(header: dict[str, Any]) -> float:
    given = header.get("space units", header.get("units", ()))
    # Other axes may have units too, such as seconds.
    known = [MILLIMETRES[unit.lower()] for unit in given if unit.lower() in MILLIMETRES]
    if len(set(known[:2])) > 1 or (any(header.get("space units", ())) and not known):
        raise UnreadableScan("its unit of length is unknown, or differs by axis; save it in mm")
    return known[0] if known else 1


def _unpack(header: dict[str, Any], file: BinaryIO) -> tuple[dict[str, Any], io.BytesIO]:
    """Unpacks no more than the header says, where pynrrd would unpack all that the file holds."""
    unpacker = UNPACKERS.get(header["encoding"])
    if not unpacker and header["encoding"] != "raw":
        raise UnreadableScan("its voxels are written as text; save it with gzip or raw")
    most = min(math.prod(header["sizes"].tolist()) * WIDEST_VALUE, MAX_MEGABYTES * 1_000_000)
    content = (unpacker.open(file) if unpacker else file).read(most + 1)
    refuse_if_too_many([len(content)])
    if len(content) > most:
        raise UnreadableScan("it holds more voxels than its header says")
    return header | {"encoding": "raw"}, io.BytesIO(content)
