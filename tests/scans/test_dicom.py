import io

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, examples, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_windowing, convert_color_space

from tests.builders import (
    dicom,
    dicom_bytes,
    encapsulated,
    encoded,
    lossless_jpeg,
    region,
    simple_scan,
)
from thyroseg.scans.frame import NotAScan, UnreadableScan
from thyroseg.scans.reading import read_frames

GREY = simple_scan()
RGB = np.dstack([GREY] * 3)
WHOLE = (0, 0, 239, 199)


def frames(content):
    return list(read_frames(io.BytesIO(content)))


def spacings_at(frame, x, y):
    return {each.spacing for each in frame.calibration if each.box.has_point(x, y)}


def rle(dataset):
    dataset.compress(uid.RLELossless)
    return dataset


def planar():
    dataset = dicom(RGB, "RGB", PlanarConfiguration=1)
    dataset.PixelData = RGB.transpose(2, 0, 1).tobytes()
    return dataset


def palette(grey=GREY, factor=257):
    dataset = dicom(255 - grey, "PALETTE COLOR")
    for offset in range(3):
        dataset.add_new(0x00281101 + offset, "US", [256, 0, 16])
        dataset.add_new(
            0x00281201 + offset, "OW", (np.arange(255, -1, -1) * factor).astype("<u2").tobytes()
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
    "palette of 8 bits in 16": palette(factor=1),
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
    with pytest.raises(UnreadableScan, match="video is cut off or damaged"):
        frames(dicom_bytes(encapsulated(dicom(GREY), uid.MPEG4HP41, [b"video!"])))
    with pytest.raises(UnreadableScan, match="JPEG 2000 Part 2"):
        frames(dicom_bytes(encapsulated(dicom(GREY), uid.JPEG2000MC, [b"pixels"])))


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
    assert spacings_at(frame, 50, 50) == expected


def test_pixel_spacing_lists_rows_first():
    (frame,) = frames(dicom_bytes(dicom(GREY, PixelSpacing=[0.2, 0.1])))
    assert spacings_at(frame, 0, 0) == {(0.1, 0.2)}


def without_segment(jpeg, marker):
    start = jpeg.index(marker)
    return jpeg[:start] + jpeg[start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]) :]


JFIF, ADOBE = b"\xff\xe0", b"\xff\xee"
# A little colour, as real scans have: a reading that kept one channel would lose it.
MARKED = RGB.copy()
MARKED[:16, :16] = (255, 0, 0)
YBR_STREAM = encoded(MARKED, "JPEG", quality=100, subsampling=1)
RGB_STREAM = encoded(MARKED, "JPEG", quality=100, keep_rgb=True)
ADOBE_YBR = ADOBE + b"\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"
STREAMS = {
    "JFIF": YBR_STREAM,
    "bare YBR": without_segment(YBR_STREAM, JFIF),
    "Adobe YBR": b"\xff\xd8" + ADOBE_YBR + without_segment(YBR_STREAM, JFIF)[2:],
    "Adobe RGB": RGB_STREAM,
    "bare RGB": without_segment(RGB_STREAM, ADOBE),
}


@pytest.mark.parametrize("planes", [0, 1])
@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize("stream", STREAMS)
def test_a_colour_jpeg_reads_right_whatever_the_tags_say(stream, tag, planes):
    dataset = dicom(RGB, "RGB", PhotometricInterpretation=tag, PlanarConfiguration=planes)
    (frame,) = frames(dicom_bytes(encapsulated(dataset, uid.JPEGBaseline8Bit, [STREAMS[stream]])))
    assert np.abs(frame.colour.astype(int) - MARKED).mean() < 0.5


@pytest.mark.parametrize("header", [b"", YBR_STREAM[2:20]], ids=["bare", "JFIF"])
@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("space", ["RGB", "YBR_FULL"])
def test_a_lossless_jpeg_reads_right_whatever_the_tags_say(space, tag, header):
    stream = lossless_jpeg(convert_color_space(RGB[60:120, 60:140], "RGB", space), header)
    dataset = dicom(RGB[60:120, 60:140], "RGB", PhotometricInterpretation=tag)
    (frame,) = frames(dicom_bytes(encapsulated(dataset, uid.JPEGLosslessSV1, [stream])))
    np.testing.assert_array_equal(frame.grey, GREY[60:120, 60:140])


@pytest.mark.parametrize("space", ["RGB", "YBR_FULL"])
def test_a_decompressed_file_may_keep_its_jpegs_tag(space):
    pixels = convert_color_space(RGB, "RGB", space)
    (frame,) = frames(dicom_bytes(dicom(pixels, "RGB", PhotometricInterpretation="YBR_FULL_422")))
    np.testing.assert_array_equal(frame.grey, GREY)


LOOP = np.stack([GREY, GREY // 4])


@pytest.mark.parametrize(
    "dataset", [palette(LOOP), dicom(LOOP.astype(np.uint16) * 16, bits=16)], ids=["palette", "deep"]
)
def test_a_loops_dark_frame_stays_dark(dataset):
    np.testing.assert_array_equal([frame.grey for frame in frames(dicom_bytes(dataset))], LOOP)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return [dataset]


@pytest.mark.parametrize(
    "tags",
    [
        {"WindowCenter": 1500, "WindowWidth": 2000},
        {"WindowCenter": [1500, 10], "WindowWidth": [2000, 20]},
        {"WindowCenter": 2000, "WindowWidth": 4000, "RescaleSlope": 2, "RescaleIntercept": -1000},
    ],
)
def test_a_window_shows_what_pydicom_shows(tags):
    dataset = dicom(GREY.astype(np.uint16) * 12, bits=16, **tags)
    values = apply_modality_lut(dataset.pixel_array, dataset)
    darkest, shown, brightest = (
        apply_windowing(np.array(v), dataset) for v in ([-9e9], values, [9e9])
    )
    (frame,) = frames(dicom_bytes(dataset))
    assert np.abs(frame.grey - 255 * (shown - darkest) / (brightest - darkest)).max() <= 0.51


@pytest.mark.parametrize(("centre", "width"), [(32768, 65536), (128, 256), (0, 0)])
def test_a_window_for_another_depth_is_not_used(centre, width):
    dataset = dicom(GREY.astype(np.uint16) * 16, bits=16, WindowCenter=centre, WindowWidth=width)
    np.testing.assert_array_equal(frames(dicom_bytes(dataset))[0].grey, GREY)


def test_an_enhanced_file_has_its_spacing_in_functional_groups():
    shared, own = (item(PixelMeasuresSequence=item(PixelSpacing=[mm, 0.1])) for mm in (0.2, 0.3))
    groups = {
        "SharedFunctionalGroupsSequence": shared,
        "PerFrameFunctionalGroupsSequence": item() + own,
    }
    first, second = frames(dicom_bytes(dicom(LOOP, **groups)))
    assert (spacings_at(first, 0, 0), spacings_at(second, 0, 0)) == ({(0.1, 0.2)}, {(0.1, 0.3)})


@pytest.mark.parametrize("mm", [1, 0.352778, 0.2646])
def test_a_converters_placeholder_is_no_calibration(mm):
    assert frames(dicom_bytes(dicom(GREY, PixelSpacing=[mm, mm])))[0].calibration == ()


def test_views_are_the_regions_that_show_a_picture_of_their_own():
    def views(*boxes, trace=None):
        regions = [region(box, (0.01, 0.01)) for box in boxes]
        regions += [region(trace, (0.01, 1), units=4, spatial_format=3)] if trace else []
        return frames(dicom_bytes(dicom(GREY, SequenceOfUltrasoundRegions=regions)))[0].views

    left, right, colour_box = (0, 0, 120, 199), (120, 0, 240, 199), (20, 20, 80, 80)
    assert views(right, colour_box, left) == ((0, 0, 121, 200), (120, 0, 240, 200))
    assert views(WHOLE, colour_box) == views(left) == ()
    assert views((0, 0, 239, 99), trace=(0, 100, 239, 199)) == ((0, 0, 240, 100),)


@pytest.mark.parametrize(
    "tags",
    [
        {"SOPClassUID": uid.CTImageStorage, "Modality": "CT"},
        {"SOPClassUID": uid.MRImageStorage, "Modality": ""},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "NM"},
        {"SOPClassUID": uid.ComprehensiveSRStorage, "Modality": "US"},
        {"SOPClassUID": uid.EncapsulatedPDFStorage, "Modality": "DOC"},
    ],
)
def test_other_dicom_objects_are_no_scans(tags):
    with pytest.raises(NotAScan, match="not an ultrasound picture"):
        frames(dicom_bytes(dicom(GREY, **tags)))


@pytest.mark.parametrize("modality", ["US", "OT"])
def test_a_screenshot_may_be_a_scan(modality):
    dataset = dicom(GREY, SOPClassUID=uid.SecondaryCaptureImageStorage, Modality=modality)
    np.testing.assert_array_equal(frames(dicom_bytes(dataset))[0].grey, GREY)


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
