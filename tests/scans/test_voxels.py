"""NIfTI and NRRD scans, as other tools write them."""

import io
import shutil
import subprocess

import nrrd
import numpy as np
import pytest
import SimpleITK

from tests.builders import (
    audited_with_masks,
    dicom_bytes,
    drifting,
    ellipse,
)
from tests.synthetic.label_files import dicom_of
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.reading import read_frames
from thyroseg.scans.sources import read_source

LOOP = drifting([[(60 + 9 * n, 50)] for n in range(3)])
SLICE = [[0.1, 0, 0], [0, 0.1, 0], [0, 0, 1]]
NO_DIRECTION = [np.nan] * 3


def read_nrrd(array, **header):
    fields = {key.replace("_", " "): value for key, value in header.items()}
    nrrd.write(file := io.BytesIO(), array, fields)
    return list(read_frames(file))


def convert(folder, pixels, **tags):
    program = shutil.which("dcm2niix") or pytest.skip("needs dcm2niix")
    (source := folder / "scan.dcm").write_bytes(dicom_bytes(dicom_of(pixels, **tags)))
    subprocess.run([program, "-z", "y", "-b", "n", "-f", "scan", folder], capture_output=True)
    source.unlink()
    return folder / "scan.nii.gz"


@pytest.mark.parametrize("pixels", [LOOP[0], LOOP], ids=["still", "loop"])
def test_dcm2niix_gives_the_dicom_files_frames_and_spacing(tmp_path, pixels):
    frames = list(read_source(convert(tmp_path, pixels, PixelSpacing=[0.1, 0.2])))
    np.testing.assert_array_equal(np.squeeze([frame.grey for frame in frames]), pixels)
    assert frames[0].calibration[0].spacing == pytest.approx((0.2, 0.1))


def test_a_mask_that_was_drawn_on_such_a_scan_is_turned_with_it(tmp_path):
    scan = SimpleITK.ReadImage(convert(tmp_path, LOOP[0]))
    SimpleITK.WriteImage(scan < 100, tmp_path / "scan_mask.nii.gz")
    masks = list(audited_with_masks(tmp_path)[1].values())
    np.testing.assert_array_equal(masks, [ellipse(LOOP[0].shape, (60, 50), (20, 14))])


@pytest.mark.parametrize(("unit", "step"), [("mm", 0.1), ("cm", 0.01), ("um", 100), ("m", 1e-4)])
def test_an_nrrds_unit_is_heeded(unit, step):
    for header in (
        {"space_dimension": 2, "space_directions": step * np.eye(2), "space_units": [unit] * 2},
        {"spacings": [step] * 2, "units": [unit] * 2},
    ):
        (frame,) = read_nrrd(LOOP[0].T, **header)
        assert frame.calibration[0].spacing == pytest.approx((0.1, 0.1))


def test_an_unknown_unit_is_refused():
    with pytest.raises(UnreadableScan, match="unit of length is unknown"):
        read_nrrd(LOOP[0].T, space_directions=0.1 * np.eye(2), space_units=["furlong"] * 2)


@pytest.mark.parametrize("count", [3, 4, 70])
@pytest.mark.parametrize("axis", [0, 3])
def test_a_slicer_sequence_is_frames(count, axis):
    loop = np.resize(LOOP, (count, *LOOP[0].shape))
    frames = read_nrrd(
        np.moveaxis(loop.T[:, :, None], 3, axis),
        space="left-posterior-superior",
        space_directions=[*SLICE[:axis], NO_DIRECTION, *SLICE[axis:]],
        kinds=["list" if each == axis else "domain" for each in range(4)],
    )
    np.testing.assert_array_equal([frame.grey for frame in frames], loop)
    assert frames[0].colour is None and frames[0].calibration[0].spacing == (0.1, 0.1)


def test_itks_colour_picture_stays_one_frame(tmp_path):
    rgb = np.dstack([LOOP[0]] * 3)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(rgb, isVector=True), tmp_path / "a.nrrd")
    (frame,) = read_source(tmp_path / "a.nrrd")
    np.testing.assert_array_equal(frame.colour, rgb)
