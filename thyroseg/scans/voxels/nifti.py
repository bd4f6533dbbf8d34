"""NIfTI files, packed with gzip or not."""

import gzip
from typing import BinaryIO

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.voxels.grid import Voxels, refuse_if_too_many, upright

RAS_TO_LPS = np.array([-1, -1, 1])
MILLIMETRES = {"meter": 1000, "micron": 0.001}


def read_nifti(file: BinaryIO) -> Voxels:
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    is_second_version = nibabel.Nifti2Header.may_contain_header(start)
    kind = nibabel.Nifti2Header if is_second_version else nibabel.Nifti1Header
    # Not `nibabel.load`, which would first unpack extensions of any length.
    header = kind(start[: kind.sizeof_hdr], check=False)
    if header["magic"].item() != kind.single_magic:
        raise UnreadableScan("a packed file that holds no NIfTI picture")
    refuse_if_too_many(header.get_data_shape(), header.get_data_dtype().itemsize)
    refuse_if_too_many([header.get_data_offset()])
    array = np.asarray(nibabel.arrayproxy.ArrayProxy(stream, header, mmap=False))
    array = array.reshape(*(*array.shape, 1, 1)[:3], -1, order="F")
    if array.dtype.names:  # Red, green and blue.
        array = structured_to_unstructured(array[..., 0])
    elif array.shape[2] == 1 and header["dim"][0] == 4:  # A loop, saved as one slice in time.
        array = array.swapaxes(2, 3)
    affine = header.get_best_affine()[:3] * MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    is_placed = header["sform_code"] or header["qform_code"]
    directions, origin = affine[:, :3].T * RAS_TO_LPS, affine[:, 3] * RAS_TO_LPS
    return upright(np.moveaxis(array, 3, 0), directions if is_placed else None, origin, "pixdim")
