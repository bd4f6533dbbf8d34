"""DICOM as archives really hold it: each file gives both objects, or costs only itself."""

import io

import numpy as np
import pydicom
import pytest
from pydicom import config, uid
from pydicom.encaps import encapsulate, generate_frames

import thyroseg
from tests.builders import DARK_IS_NODULE, dicom_bytes, drifting, encapsulated, encoded, region
from tests.synthetic.label_files import dicom_of
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.reading import read_frames

LOOP = drifting([[(60 + n, 60)] for n in range(8)])
NAMES = {
    "ISO_IR 100": "Müller^Zoë",
    "ISO_IR 101": "Dvořák^Łucja",
    "ISO_IR 126": "Δοκιμή^Δείγμα",
    "ISO_IR 127": "اختبار^نمط",
    "ISO_IR 138": "בדיקה^דוגמה",
    "ISO_IR 144": "Тест^Образец",
    "ISO_IR 148": "Şahin^Gül",
    "ISO_IR 166": "ทดสอบ^แบบ",
    "ISO_IR 192": "Test^Pattern=测试^图案",
    "GB18030": "Test^Pattern=测试^图案",
    "GBK": "Test^Pattern=测试^图案",
    "ISO_IR 13": "ﾃｽﾄ^ﾊﾟﾀｰﾝ",
    "\\ISO 2022 IR 87": "Test^Pattern=試験^模様",
    "ISO 2022 IR 13\\ISO 2022 IR 87": "ﾃｽﾄ^ﾊﾟﾀｰﾝ=試験^模様",
    "\\ISO 2022 IR 149": "Test^Pattern=시험^무늬",
}


def objects_of(work, content):
    work.put({"a.dcm": content})
    result = work.predict(work.scans, "--format=dicom-seg", "--format=dicom-sr")
    assert (result.exit_code, result.stderr) == (0, "")
    return [pydicom.dcmread(work.out / kind / "a.dcm") for kind in ("dicom-seg", "dicom-sr")]


@pytest.mark.parametrize("character_set", NAMES)
def test_every_character_set_keeps_the_patients_name(work, character_set):
    name = NAMES[character_set]
    word = name.rpartition("^")[2]
    tags = {"SpecificCharacterSet": character_set, "PatientName": name, "StudyDescription": word}
    for made in objects_of(work, dicom_bytes(dicom_of(LOOP[0], **tags))):
        assert (str(made.PatientName), made.StudyDescription) == (name, word)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("keyword", "given", "written"),
    [
        ("PatientSex", "U", ""),
        ("PatientSex", "female", ""),
        ("PatientSex", "F", "F"),
        ("PatientBirthDate", "unknown", ""),
        ("PatientBirthDate", "00000000", ""),
        ("PatientBirthDate", "19990231", ""),
        ("PatientBirthDate", "1961.02.03", "19610203"),
        ("StudyTime", "12:30:00", "123000"),
        ("StudyTime", "99", ""),
        ("AccessionNumber", "A" * 30, ""),
        ("PatientID", "7" * 70, "7" * 70),
    ],
)
def test_a_value_that_cannot_be_valid_is_left_empty(work, keyword, given, written):
    with config.disable_value_validation():
        content = dicom_bytes(dicom_of(LOOP[0], **{keyword: given}))
    assert [made.get(keyword) or "" for made in objects_of(work, content)] == [written] * 2


@pytest.mark.parametrize(
    "kind", ["1.2.840.10008.5.1.4.1.1.6", uid.SecondaryCaptureImageStorage, "1.2.3.4"]
)
def test_a_retired_or_private_class_is_referred_to_as_it_is(work, kind):
    for made in objects_of(work, dicom_bytes(dicom_of(LOOP[0], SOPClassUID=kind))):
        assert {e.value for e in made.iterall() if e.keyword == "ReferencedSOPClassUID"} == {kind}


def test_an_item_outside_any_sequence_is_passed_over(work):
    regions = [region((0, 0, 239, 199), (0.01, 0.01))]
    content = dicom_bytes(dicom_of(LOOP[0], SequenceOfUltrasoundRegions=regions))
    start = content.index(b"\x18\x00\x11\x60SQ")
    assert len(objects_of(work, content[:start] + content[start + 12 :])) == 2


@pytest.mark.parametrize("first_tag", [b"\2\0\0\0", b"\2\0\2\0", b"\2\0\x10\0"])
def test_a_file_without_a_preamble_is_read(work, first_tag):
    content = dicom_bytes(dicom_of(LOOP[0]))
    assert len(objects_of(work, content[content.index(first_tag, 132) :])) == 2


def spoilt_loop(syntax, bad):
    dataset = dicom_of(LOOP)
    if syntax == uid.JPEGBaseline8Bit:
        encapsulated(dataset, syntax, [encoded(frame, "JPEG", quality=95) for frame in LOOP])
    else:
        dataset.compress(syntax)
    streams = enumerate(generate_frames(dataset.PixelData, number_of_frames=len(LOOP)), start=1)
    dataset.PixelData = encapsulate([bytes(len(s)) if n in bad else s for n, s in streams])
    return dicom_bytes(dataset)


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.RLELossless, uid.JPEGLSLossless])
@pytest.mark.parametrize("bad", [1, 4, 8])
def test_a_bad_frame_is_named_and_the_others_are_measured(work, syntax, bad):
    work.put({"a.dcm": spoilt_loop(syntax, {bad})})
    result = work.predict(work.scans, "--format=dicom-seg", "--format=nrrd")
    assert result.exit_code == 1 and f"a.dcm: frame {bad} is damaged" in result.stderr
    assert [row["lesion"] for row in work.rows()] == ["1" * (n != bad) for n in range(1, 9)]
    assert "damaged" in work.rows()[bad - 1]["note"] and len(work.masks()) == 7
    assert pydicom.dcmread(work.out / "dicom-seg/a.dcm").NumberOfFrames == 7


def test_a_bad_frame_is_never_trained_on_and_a_loop_of_them_is_refused(tmp_path):
    with pytest.raises(UnreadableScan, match="frame 4 is damaged"):
        list(read_frames(io.BytesIO(spoilt_loop(uid.JPEGBaseline8Bit, {4}))))
    (tmp_path / "a").write_bytes(spoilt_loop(uid.JPEGBaseline8Bit, range(9)))
    with pytest.raises(thyroseg.UserError, match="cut off or damaged"):
        thyroseg.predict(tmp_path / "a", DARK_IS_NODULE)


@pytest.mark.filterwarnings("ignore")
def test_no_change_to_a_header_ends_the_batch(work):
    content, rng = dicom_bytes(dicom_of(LOOP[0])), np.random.default_rng(0)
    for number in range(40):
        changed = bytearray(content)
        changed[rng.integers(132, len(content) - LOOP[0].size)] = rng.integers(256)
        work.put({f"{number}.dcm": bytes(changed)})
    work.put({"last.png": encoded(LOOP[0])})
    assert "files done" in work.predict(work.scans, "--format=dicom-sr").stdout
    assert "last.png" in work.masks()
