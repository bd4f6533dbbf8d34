import gzip
import json
import shutil
from functools import cache, partial

import cv2
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK

from tests.builders import (
    audited,
    audited_with_masks,
    dicom_bytes,
    drifting,
    ellipse,
    kept,
    phantom,
    phantom_pairs,
    problems,
    thyroseg,
    video_bytes,
    write_files,
)
from tests.synthetic import label_files as formats
from tests.synthetic.label_files import WRITERS, Case
from thyroseg import predict
from thyroseg.scans.voxels import grid

EXACT = {name: WRITERS[name] for name in ("PNG", "NIfTI", "NRRD", "DICOM SEG", "CVAT VOC")} | {
    "NIfTI turned to RAS": partial(formats.itk_snap, orientation="RAS"),
    "fractional SEG": partial(formats.dicom_seg, kind="FRACTIONAL"),
    "SEG as a label map": partial(formats.dicom_seg, kind="LABELMAP"),
    "COCO run lengths": partial(formats.coco, as_runs=True),
    "LabelMe masks": partial(formats.labelme, as_masks=True),
    "CVAT masks": partial(formats.cvat, as_masks=True),
}
EVERY = WRITERS | EXACT


def letter_f(shape=(96, 96)):
    """It has no symmetry, and in a square only the geometry can say which way round it is."""
    mask = np.zeros(shape, bool)
    mask[12:70, 15:35] = mask[12:30, 15:75] = mask[38:54, 15:55] = True
    return mask


def scan_for(shape, seed=0):
    return np.ascontiguousarray(phantom(seed).image[: shape[0], : shape[1]])


F = Case("f", scan_for((96, 96)), letter_f())


@cache
def cases(count, with_glands=False):
    def gland(seed):
        return cv2.dilate(phantom(seed).nodule.view(np.uint8), np.ones((9, 9))).view(bool)

    return [
        Case(f"scan{n}", phantom(n).image, phantom(n).nodule, gland(n) if with_glands else None)
        for n in range(count)
    ]


def read(folder, labels=None):
    """Each scan's mask by its name, and all problems but that of too few scans."""
    audit, masks = audited_with_masks(folder, labels)
    audit.findings.problems.pop("Splits", None)
    names = {
        scan.name.rpartition("/")[2].replace(".png", "").replace(".dcm", ""): scan.id
        for scan in audit.scans
    }
    return {name: masks[own] for name, own in names.items()}, problems(audit)


def assert_same(mask, truth, exactly):
    outline = cv2.morphologyEx(truth.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    wrong = mask != truth
    assert not (wrong if exactly else wrong & ~outline).any() and wrong.sum() < 0.03 * truth.sum()


@pytest.mark.parametrize("kind", EVERY)
def test_forty_phantoms_and_a_letter_give_the_same_masks_in_every_format(tmp_path, kind):
    EVERY[kind](tmp_path, [*cases(40), F])
    masks, found = read(tmp_path)
    assert found == "" and len(masks) == 41
    for case in (*cases(40), F):
        assert_same(masks[case.name], case.nodule, kind in EXACT)


@pytest.mark.parametrize("kind", [kind for kind in EVERY if kind != "PNG"])
def test_among_several_labels_the_nodules_must_be_named(tmp_path, kind):
    EVERY[kind](tmp_path, cases(3, with_glands=True))
    assert "nodule (in 3), thyroid (in 3). Name the nodule's" in read(tmp_path)[1]
    assert "no mask holds label cyst" in read(tmp_path, ("cyst",))[1]
    masks, found = read(tmp_path, ("Nodule",))
    assert found == ""
    for case in cases(3, with_glands=True):
        assert_same(masks[case.name], case.nodule, kind in EXACT)


def test_nnunets_list_names_a_pictures_values_for_the_command(tmp_path):
    formats.png(tmp_path, cases(12, with_glands=True))
    (tmp_path / "dataset.json").write_text('{"labels": {"background": 0, "gland": 1, "Knoten": 2}}')
    assert thyroseg("audit", tmp_path, "--label", "knoten").exit_code == 0
    by_name, by_value = (read(tmp_path, (label,))[0]["scan1"] for label in ("knoten", 2))
    assert (by_name == cases(2)[1].nodule).all() and (by_name == by_value).all()


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd"])
@pytest.mark.parametrize("order", ["LPS", "RAS", "LAS", "RPI", "PLS", "ALS", "ARI"])
def test_voxels_in_any_order_come_out_upright(tmp_path, suffix, order):
    image = SimpleITK.GetImageFromArray(F.levels[None])
    image.SetSpacing((0.1, 0.2, 1))
    formats.write_scan(tmp_path, F)
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, order), tmp_path / f"f{suffix}")
    assert (read(tmp_path)[0]["f"] == F.nodule).all()


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_a_scan_may_be_voxels_too_and_has_their_spacing(tmp_path, suffix):
    for name, pixels in (("imagesTr/f_0000", F.grey), ("labelsTr/f", F.levels)):
        image = SimpleITK.GetImageFromArray(pixels)
        image.SetSpacing((0.1, 0.2))
        SimpleITK.WriteImage(image, formats.saved(tmp_path / f"{name}{suffix}"))
    (mask,), found = (part.values() if at == 0 else part for at, part in enumerate(read(tmp_path)))
    assert found == "" and (mask == F.nodule).all()
    (frame,) = predict(tmp_path / f"imagesTr/f_0000{suffix}", "fast").frames
    assert (frame.grey == F.grey).all() and frame.rows[0].spacing_y_mm == pytest.approx(0.2)


@pytest.mark.parametrize(
    "save",
    [
        lambda array, stem: nibabel.save(nibabel.Nifti1Image(array, np.eye(4)), f"{stem}.nii.gz"),
        lambda array, stem: nrrd.write(f"{stem}.nrrd", array),
    ],
    ids=["nibabel", "pynrrd"],
)
def test_a_scripts_bare_array_is_read_where_its_shape_tells_the_way_round(tmp_path, save):
    wide = Case("f", scan_for((96, 128)), letter_f((96, 128)))
    formats.write_scan(tmp_path, wide)
    for array in (wide.levels, wide.levels.T):
        save(array, tmp_path / "f")
        assert (read(tmp_path)[0]["f"] == wide.nodule).all()
    formats.write_scan(tmp_path, F)
    save(F.levels, tmp_path / "f")
    assert "either way round" in read(tmp_path)[1]


def test_slicers_default_names_pair_by_folder_and_numbered_segments_are_not_guessed(tmp_path):
    for case in cases(2, with_glands=True):
        formats.slicer(tmp_path / case.name, [case])
        file = tmp_path / case.name / f"{case.name}.seg.nrrd"
        content = (
            file.read_bytes()
            .replace(b":=thyroid", b":=Segment_1")
            .replace(b":=nodule", b":=Segment_2")
        )
        file.with_name("Segmentation.seg.nrrd").write_bytes(content)
        file.unlink()
    assert "segment_1 (in 2), segment_2 (in 2)" in read(tmp_path)[1]
    assert (read(tmp_path, ("Segment_2",))[0]["scan1"] == cases(2)[1].nodule).all()


def test_of_a_loop_only_the_frames_that_were_labelled_count(tmp_path):
    loop, labels = drifting([[(60, 60)]] * 4), np.zeros((4, 200, 240), np.uint8)
    labels[2] = letter_f((200, 240))
    write_files(tmp_path, {"nrrd/a.mp4": video_bytes(loop), "cvat/a.mp4": video_bytes(loop)})
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(labels), tmp_path / "nrrd/a.nrrd")
    (tmp_path / "cvat/annotations.xml").write_text(
        """<annotations><meta><task><source>a.mp4</source></task></meta><track label="nodule">
        <ellipse frame="2" outside="0" cx="60.5" cy="70.5" rx="30" ry="10" rotation="30"/>
        <ellipse frame="3" outside="1" cx="60" cy="70" rx="30" ry="10"/></track></annotations>"""
    )
    for folder, truth in (
        ("nrrd", labels[2] > 0),
        ("cvat", ellipse((200, 240), (60, 70), (30, 10), 30)),
    ):
        masks, found = read(tmp_path / folder)
        assert (list(masks), found) == (["a.mp4 (frame 3)"], "")
        assert_same(masks["a.mp4 (frame 3)"], truth, exactly=False)


def test_a_point_is_refused_only_where_it_is_the_nodules(tmp_path):
    formats.labelme(tmp_path, [F])
    content = json.loads((tmp_path / "f.json").read_text())
    content["shapes"] += [
        {"label": "caliper", "shape_type": "point", "points": [[40, 40]]},
        {"label": "cyst", "shape_type": "circle", "points": [[60, 70], [60, 85]]},
    ]
    (tmp_path / "f.json").write_text("\ufeff" + json.dumps(content), "utf-8")
    assert "its caliper is a point; draw an outline" in read(tmp_path, ("caliper",))[1]
    assert (read(tmp_path, ("nodule",))[0]["f"] == F.nodule).all()
    assert read(tmp_path, ("cyst",))[0]["f"].sum() == pytest.approx(np.pi * 15.5**2, rel=0.02)


def test_coco_files_give_their_splits_and_their_own_scans_of_one_name(tmp_path):
    for split, own in (("train", cases(8)[:4]), ("test", cases(8)[4:])):
        formats.coco(tmp_path, [case._replace(name=str(n)) for n, case in enumerate(own)], True)
        (tmp_path / "images/default").rename(tmp_path / "images" / split)
        listing = tmp_path / "annotations/instances_default.json"
        listing.rename(listing.with_stem(f"instances_{split}"))
    audit = audited(tmp_path)
    tests = {scan.area for scan in audit.scans if scan.place.split == "test"}
    assert tests == {case.nodule.sum() for case in cases(8)[4:]} and len(kept(audit)) == 8


def test_vocs_lists_give_the_splits(tmp_path):
    formats.voc(tmp_path, cases(6))
    lists = {"train": "scan0\nscan1\nscan2\n", "val": "scan3\r\n", "test": "scan4\nscan5"}
    write_files(tmp_path / "ImageSets/Segmentation", {f"{k}.txt": v for k, v in lists.items()})
    assert sorted(map(str, kept(audited(tmp_path, None)).values())) == [
        *("fold 0", "test", "test", "train", "train", "train")
    ]


def test_a_partly_labelled_archive_works_in_place(tmp_path):
    write_files(tmp_path, phantom_pairs(range(14)))
    for seed in (3, 4):
        (tmp_path / f"masks/{seed}.png").unlink()
    assert read(tmp_path)[1] == "images/3.png has no mask\nimages/4.png has no mask"
    (tmp_path / "patients.csv").write_text("file,split\n3.png,skip\n4.png,skip\n")
    masks, found = read(tmp_path)
    assert (len(masks), found) == (12, "")


@pytest.mark.parametrize(
    "name", ["masks/{}.mha", "masks/{}.npy", "{}_seg.mat", "labels/{}.txt", "{}.xml"]
)
def test_an_unknown_format_is_named_once(tmp_path, name):
    files = {f"images/{seed}.png": phantom(seed).image for seed in range(8)}
    write_files(tmp_path, files | {name.format(seed): b"ObjectType" for seed in range(8)})
    result = thyroseg("audit", tmp_path)
    (line,) = (line for line in result.output.splitlines() if name[-4:] in line or "png" in line)
    assert result.exit_code == 1 and f"the 8 {name[-4:]} files" in line and "COCO" in line


@pytest.mark.parametrize("kind", [kind for kind in WRITERS if kind not in ("PNG", "CVAT VOC")])
def test_a_label_file_that_is_cut_off_is_named(tmp_path, kind):
    WRITERS[kind](tmp_path, cases(2))
    others = (".png", ".dcm", ".txt")
    file = min(path for path in tmp_path.rglob("*") if path.is_file() and path.suffix not in others)
    file.write_bytes(file.read_bytes()[: round(0.9 * file.stat().st_size)])
    lines = [line for line in read(tmp_path)[1].splitlines() if "cut off or damaged" in line]
    assert len(lines) == 1 and file.name in lines[0]


@pytest.mark.parametrize("kind", ["COCO", "LabelMe"])
def test_numbers_that_a_script_wrote_as_text_give_the_same_masks(tmp_path, kind):
    WRITERS[kind](tmp_path, cases(2))
    before = audited(tmp_path, None).fingerprint
    for file in tmp_path.rglob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_text(), parse_int=str, parse_float=str)))
    assert audited(tmp_path, None).fingerprint == before


def test_a_packed_label_file_past_the_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_MEGABYTES", 1)
    header = nibabel.Nifti1Header()
    header.set_data_shape((9000, 9000, 9000))
    small = b"NRRD0004\ntype: uint8\ndimension: 2\nsizes: 96 96\nencoding: gzip\n\n"
    scan = formats.dicom_of(F.grey)
    segmentation = formats.segmentation_of(scan, F)
    segmentation.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    segmentation.PixelData += bytes(2_000_000)
    files = {
        # The first two hold no voxels, so only their headers can have been read.
        "f.nii.gz": (gzip.compress(header.binaryblock), "over the limit"),
        "f.nrrd": (small.replace(b"96 96", b"90000 90000"), "over the limit"),
        "f.seg.nrrd": (small + gzip.compress(bytes(5_000_000)), "more voxels than its header"),
        "f_mask.nrrd": (small.replace(b"\n\n", b"\ndata file: f.dcm\n\n"), "in another file"),
        "derived.dcm": (dicom_bytes(segmentation), "over the limit"),
    }
    for name, (content, cause) in files.items():
        folder = write_files(tmp_path / "one", {"f.dcm": dicom_bytes(scan), name: content})
        assert cause in read(folder)[1], name
        shutil.rmtree(folder)


def test_an_xml_file_that_expands_entities_is_refused(tmp_path):
    formats.cvat(tmp_path, [F])
    xml = tmp_path / "annotations.xml"
    xml.write_text('<!DOCTYPE a [<!ENTITY b "c">]>' + xml.read_text().partition("\n")[2])
    assert "annotations.xml: the label file is cut off or damaged" in read(tmp_path)[1]


def test_masks_go_before_the_files_that_they_were_converted_from(tmp_path):
    formats.png(tmp_path, cases(3))
    formats.labelme(tmp_path / "images", [F._replace(name="scan0")])
    formats.coco(tmp_path / "old", [F])
    shutil.rmtree(tmp_path / "old/images")
    formats.write_scan(tmp_path / "images", cases(3)[0])
    masks, found = read(tmp_path)
    assert found == "" and (masks["scan0"] == cases(3)[0].nodule).all()


def test_in_a_mixed_folder_no_choice_leaves_a_formats_nodules_out_unseen(tmp_path):
    first, second, third = cases(3, with_glands=True)
    formats.png(tmp_path, [first._replace(gland=None)])
    formats.labelme(tmp_path / "more", [second], as_masks=True)
    assert "give the nodule's value too" in read(tmp_path, ("nodule",))[1]
    assert "give the nodule's name too" in read(tmp_path, (1,))[1]
    formats.slicer(tmp_path / "slicer", [third])
    masks, found = read(tmp_path, ("nodule", 1))
    assert found == "" and all((masks[c.name] == c.nodule).all() for c in (first, second, third))
    assert "label 1 has several names" in read(tmp_path / "slicer", (1,))[1]
