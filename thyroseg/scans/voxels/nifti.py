"""NIfTI files, packed with gzip or not."""

import gzip
from dataclasses import replace
from typing import BinaryIO

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from thyroseg.scans.frame import DamagedScan, UnreadableScan
from thyroseg.scans.voxels.grid import Voxels, refuse_if_too_many, turn_upright

RAS_TO_LPS = np.array([-1, -1, 1])
MILLIMETRES = {"meter": 1000, "micron": 0.001}


def read_nifti(file: BinaryIO) -> Voxels:
    header, stream = _read_header(file)
    refuse_if_too_many(header.get_data_shape(), header.get_data_dtype().itemsize)
    refuse_if_too_many([header.get_data_offset()])
    array = np.asarray(nibabel.arrayproxy.ArrayProxy(stream, header, mmap=False))
    array = array.reshape(*(*array.shape, 1, 1)[:3], -1, order="F")
    if array.dtype.names:  # Red, green and blue.
        array = structured_to_unstructured(array[..., 0])
    elif array.shape[2] == 1 and header["dim"][0] == 4:  # A loop, saved as one slice in time.
        array = array.swapaxes(2, 3)
    layers, unit = np.moveaxis(array, 3, 0), MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    if _is_bottom_up(header):
        steps = np.diag(header["pixdim"][1:4]) * unit
        voxels = turn_upright(layers[:, :, ::-1], steps, np.zeros(3), "pixdim")
        return replace(voxels, is_as_stored=False)
    affine = header.get_best_affine()[:3] * unit
    is_placed = header["sform_code"] or header["qform_code"]
    directions, origin = affine[:, :3].T * RAS_TO_LPS, affine[:, 3] * RAS_TO_LPS
    return turn_upright(layers, directions if is_placed else None, origin, "pixdim")


def is_shown_upside_down(file: BinaryIO) -> bool:
    """Tells whether other tools, and so the masks drawn in them, have this scan's rows reversed."""
    return _is_bottom_up(_read_header(file)[0])


def _is_bottom_up(header: nibabel.Nifti1Header) -> bool:
    """Knows dcm2niix's picture without a place in the patient, as ultrasound is.

    It reverses the rows and moves the origin to the last one, but marks its geometry as unset.
    """
    _, step, _, origin = header["srow_y"]
    is_moved = origin and np.isclose(origin, -step * (header["dim"][2] - 1), rtol=1e-3)
    return bool(is_moved and not header["sform_code"] and not header["qform_code"])


def _read_header(file: BinaryIO) -> tuple[nibabel.Nifti1Header, BinaryIO | gzip.GzipFile]:
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    is_second_version = nibabel.Nifti2Header.may_contain_header(start)
    kind = nibabel.Nifti2Header if is_second_version else nibabel.Nifti1Header
    if len(start) < kind.sizeof_hdr:
        raise DamagedScan("the NIfTI file is cut off")
    # Not `nibabel.load`, which would first unpack extensions of any length.
    header = kind(start[: kind.sizeof_hdr], check=False)
    if header["magic"].item() != kind.single_magic:
        raise UnreadableScan("a packed file that holds no NIfTI picture")
    return header, stream
