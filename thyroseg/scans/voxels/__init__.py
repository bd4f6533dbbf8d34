"""NIfTI and NRRD files, as scans or as labels. A slice is a frame."""

from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from nibabel.spatialimages import HeaderDataError
from nrrd import NRRDError

from thyroseg.scans.arrays import read_array
from thyroseg.scans.box import Box
from thyroseg.scans.damage import naming_damage
from thyroseg.scans.frame import Calibration, Frame
from thyroseg.scans.voxels.grid import Voxels
from thyroseg.scans.voxels.nifti import read_nifti
from thyroseg.scans.voxels.nrrd_file import read_nrrd


def read_voxels(file: BinaryIO) -> Voxels:
    file.seek(0)
    is_nrrd = file.read(4) == b"NRRD"
    file.seek(0)
    with naming_damage("the NIfTI or NRRD file is cut off or damaged", NRRDError, HeaderDataError):
        return read_nrrd(file) if is_nrrd else read_nifti(file)


def read_voxel_frames(file: BinaryIO) -> Iterator[Frame]:
    """Yields a NIfTI or NRRD file's slices as frames."""
    voxels = read_voxels(file)
    for frame in read_array(voxels.layers.transpose(1, 2, 3, 0)):
        if spacing := voxels.spacing:
            calibration = Calibration(Box.covering(frame.grey), spacing, voxels.spacing_source)
            frame = replace(frame, calibration=(calibration,), aspect=spacing.y / spacing.x)
        yield frame
