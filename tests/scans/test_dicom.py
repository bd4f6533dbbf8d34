import io

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import examples, uid
from pydicom.pixels import apply_color_lut, convert_color_space

from tests.builders import dicom, dicom_bytes, encapsulated, encoded, region, simple_scan
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.reading import read_frames

GREY = simple_scan()
RGB = np.dstack([GREY] * 3)
WHOLE = (0, 0, 239, 199)


def frames(content):
    return list(read_frames(io.BytesIO(content)))


def rle(dataset):
    dataset.compress(uid.RLELossless)
    return dataset


def planar():
    dataset = dicom(RGB, "RGB", PlanarConfiguration=1)
    dataset.PixelData = RGB.transpose(2, 0, 1).tobytes()
    return dataset


def palette():
    dataset = dicom(255 - GREY, "PALETTE COLOR")
    for offset in range(3):
        dataset.add_new(0x00281101 + offset, "US", [256, 0, 16])
        dataset.add_new(
            0x00281201 + offset, "OW", (np.arange(255, -1, -1) * 257).astype("<u2").tobytes()
        )
    return dataset


FORMS = {
    "MONOCHROME2": dicom(GREY),
    "MONOCHROME1": dicom(255 - GREY, "MONOCHROME1"),
    "MONOCHROME1 at 12 bits": dicom(4095 - GREY.astype(np.uint16) * 16, "MONOCHROME1", 12),
    "16 bits": dicom(GREY.astype(np.uint16) * 257, bits=16),
    "RGB": dicom(RGB, "RGB"),
    "planar": planar(),
    "YBR": dicom(convert_color_space(RGB, "RGB", "YBR_FULL"), "YBR_FULL"),
    "palette": palette(),
    "RLE": rle(dicom(RGB, "RGB")),
    "JPEG 2000": encapsulated(
        dicom(GREY), uid.JPEG2000Lossless, [encoded(GREY, "JPEG2000", no_jp2=True)]
    ),
    "JPEG": encapsulated(
        dicom(RGB, "YBR_FULL"), uid.JPEGBaseline8Bit, [encoded(RGB, "JPEG", quality=100)]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(form):
    (frame,) = frames(dicom_bytes(FORMS[form]))
    assert np.abs(frame.grey.astype(int) - GREY).max() <= (2 if form == "JPEG" else 0)


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_off_file_is_refused(form):
    content = dicom_bytes(FORMS[form])
    for length in (140, 400, len(content) // 2, len(content) - 100):
        with pytest.raises(UnreadableScan, match="cut off"):
            frames(content[:length])


def test_a_file_without_a_preamble_is_read():
    dataset, file = dicom(GREY), io.BytesIO()
    del dataset.file_meta
    dataset.save_as(file, implicit_vr=True)
    np.testing.assert_array_equal(frames(file.getvalue())[0].grey, GREY)


def test_three_grey_frames_are_not_taken_for_colour():
    loop = np.stack([GREY, GREY[::-1], GREY[:, ::-1]])
    read = frames(dicom_bytes(dicom(loop)))
    assert [(frame.number, frame.count) for frame in read] == [(1, 3), (2, 3), (3, 3)]
    np.testing.assert_array_equal([frame.grey for frame in read], loop)


def test_what_cannot_be_decoded_is_named():
    with pytest.raises(UnreadableScan, match="64 megapixels"):
        frames(dicom_bytes(dicom(GREY, Rows=9000, Columns=9000)))
    with pytest.raises(UnreadableScan, match="MPEG"):
        frames(dicom_bytes(encapsulated(dicom(GREY), uid.MPEG4HP41, [b"video!"])))


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ([region(WHOLE, (0.01, 0.02))], {(0.1, 0.2)}),
        ([region(WHOLE, (-0.01, -0.02))], {(0.1, 0.2)}),
        ([region((0, 0, 240, 200), (0.01, 0.02))], {(0.1, 0.2)}),
        ([region((0, 0, 479, 399), (0.01, 0.02))], set()),
        ([region(WHOLE, (0.0, 0.0))], set()),
        ([region(WHOLE, (0.01, 0.02), units=4)], set()),
        ([region(WHOLE, (0.01, 0.02), spatial_format=3)], set()),
        (
            [region((120, 0, 239, 199), (0.03, 0.03)), region((0, 0, 119, 199), (0.01, 0.02))],
            {(0.1, 0.2)},
        ),
    ],
    ids=[
        "plain",
        "negative",
        "overrun by one",
        "resized",
        "zero",
        "seconds",
        "spectral",
        "dual view",
    ],
)
def test_spacing_comes_from_the_region_at_that_place(regions, expected):
    (frame,) = frames(dicom_bytes(dicom(GREY, SequenceOfUltrasoundRegions=regions)))
    assert frame.spacings_at(50, 50) == expected


def test_pixel_spacing_lists_rows_first():
    (frame,) = frames(dicom_bytes(dicom(GREY, PixelSpacing=[0.2, 0.1])))
    assert frame.spacings_at(0, 0) == {(0.1, 0.2)}


def assert_matches_pydicom(path):
    dataset, read = pydicom.dcmread(path), frames(path.read_bytes())
    assert len(read) == dataset.get("NumberOfFrames", 1)
    pixels = dataset.pixel_array[-1] if len(read) > 1 else dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = (apply_color_lut(pixels, dataset) >> 8).astype(np.uint8)
    np.testing.assert_array_equal(read[-1].grey, Image.fromarray(pixels).convert("L"))


@pytest.mark.parametrize("name", ["jpeg2k", "palette_color", "rgb_color", "ybr_color"])
def test_pydicoms_ultrasound_examples(name):
    assert_matches_pydicom(examples.get_path(name))


def test_lossless_jpeg_gives_the_pixels_of_its_rle_twin():
    folder = examples.get_path("ct").parent
    (ours,), (twin,) = (
        frames((folder / f"SC_rgb_{kind}.dcm").read_bytes()) for kind in ("jpeg_gdcm", "rle")
    )
    np.testing.assert_array_equal(ours.grey, twin.grey)


def test_public_ultrasound_files(public_dicom):
    files = sorted(public_dicom.glob("*.dcm"))
    assert files
    for path in files:
        assert_matches_pydicom(path)
