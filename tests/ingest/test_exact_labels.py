"""A label is read as it was drawn, or is refused with the cause."""

import json

import cv2
import numpy as np
import pytest
import SimpleITK

from tests.builders import (
    audited_with_masks,
    encoded,
    phantom,
    problems,
    video_bytes,
    write_files,
)
from tests.synthetic import label_files as formats
from tests.synthetic.label_files import Case, polygons_of

CASES = [Case(f"s{n}", phantom(n).image, phantom(n).nodule) for n in range(3)]


def read(folder, labels=None, **choices):
    audit, masks = audited_with_masks(folder, labels, **choices)
    audit.findings.problems.pop("Splits", None)
    return {scan.name.rpartition("/")[2]: masks[scan.id] for scan in audit.scans}, problems(audit)


def assert_nodules(masks, cases=CASES):
    assert all(np.array_equal(masks[f"{case.name}.png"], case.nodule) for case in cases)


@pytest.mark.parametrize("suffix", [".png", ".nrrd"])
@pytest.mark.parametrize("values", [(20, 30), (30, 20), (254, 255), (16, 17), (1000, 1001)])
def test_lossless_values_are_exact_however_close(tmp_path, suffix, values):
    """The first mask has the gland alone, so the nodule's value is seen only later."""
    for place, case in enumerate(CASES):
        gland = cv2.dilate(case.nodule.view(np.uint8), np.ones((9, 9))).view(bool)
        levels = np.select([case.nodule & (place > 0), gland], values[::-1])
        image = SimpleITK.GetImageFromArray(levels.astype(np.uint8 if max(values) < 256 else "u2"))
        formats.write_scan(tmp_path / "images", case)
        SimpleITK.WriteImage(image, formats.saved(tmp_path / f"masks/{case.name}{suffix}"))
    assert "Name the nodule's" in read(tmp_path)[1]
    masks, found = read(tmp_path, values[1:])
    assert found == "" and not masks["s0.png"].any()
    assert_nodules(masks, CASES[1:])


def test_a_label_of_a_few_pixels_is_no_soft_edge(tmp_path):
    levels = CASES[0].nodule * np.uint8(200)
    levels[2:4, 2:4] = 90
    write_files(tmp_path, {"s0.png": CASES[0].grey, "s0_mask.png": levels})
    assert "90 (in 1), 200 (in 1)" in read(tmp_path)[1]


@pytest.mark.parametrize("quality", [60, 90, 100])
def test_a_jpeg_that_was_saved_again_as_png_still_has_one_label(tmp_path, quality):
    for case in CASES:
        jpeg = np.frombuffer(
            encoded(case.nodule * np.uint8(255), "JPEG", quality=quality), np.uint8
        )
        write_files(
            tmp_path, {f"{case.name}.png": case.grey, f"{case.name}_gt.png": cv2.imdecode(jpeg, 0)}
        )
    masks, found = read(tmp_path)
    assert found == ""
    assert_nodules(masks)


def edit_coco(folder, edit):
    formats.coco(folder, CASES)
    file = folder / "annotations/instances_default.json"
    content = json.loads(file.read_text())
    edit(content)
    file.write_text(json.dumps(content))


def test_cocos_ids_may_be_floats_in_one_list_alone(tmp_path):
    def edit(content):
        for each in content["annotations"]:
            each["image_id"], each["category_id"] = float(each["image_id"]), 1.0

    edit_coco(tmp_path, edit)
    masks, found = read(tmp_path)
    assert found == "" and len(masks) == 3 and all(mask.any() for mask in masks.values())


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda c: c["images"][2].update(id=1), "two of its images have the id 1"),
        (lambda c: c["categories"].append({"id": 1, "name": "x"}), "categories have the id 1"),
        (lambda c: c["annotations"][1].update(category_id=7), "category 7, which is not listed"),
        (
            lambda c: c["annotations"][1].update(segmentation=[[0.2, 0.2, 0.6, 0.3, 0.4, 0.7]]),
            "fractions of the picture",
        ),
        (lambda c: c["annotations"][1].update(segmentation=[[5, 5, 9, 9]]), "marks no pixel"),
    ],
)
def test_a_coco_file_that_would_give_wrong_masks_is_refused(tmp_path, edit, cause):
    edit_coco(tmp_path, edit)
    assert cause in read(tmp_path)[1]


RIGHT_HALF = np.indices((96, 128))[1] >= (MIDDLE := int(np.argwhere(CASES[0].nodule)[:, 1].mean()))


@pytest.mark.parametrize("is_on_top", [True, False])
def test_a_background_shape_erases_what_lies_under_it(tmp_path, is_on_top):
    formats.labelme(tmp_path / "labelme", CASES[:1], as_masks=True)
    content = json.loads((file := tmp_path / "labelme/s0.json").read_text())
    eraser = {
        "label": "_background_",
        "shape_type": "rectangle",
        "points": [[MIDDLE, 0], [128, 96]],
    }
    content["shapes"].insert(9 * is_on_top, eraser)
    file.write_text(json.dumps(content))

    formats.cvat(tmp_path / "cvat", CASES[:1], as_masks=True)
    corners = f"{MIDDLE},0;128,0;128,96;{MIDDLE},96"
    shape = f'<polygon label="background" z_order="{2 * is_on_top - 1}" points="{corners}"/><mask'
    file = tmp_path / "cvat/annotations.xml"
    file.write_text(file.read_text().replace("<mask", shape))
    for folder in ("labelme", "cvat"):
        masks, found = read(tmp_path / folder)
        assert (
            found == "" and (masks["s0.png"] == CASES[0].nodule & ~(RIGHT_HALF & is_on_top)).all()
        )


@pytest.mark.parametrize("write", [formats.labelme, formats.coco])
def test_a_file_in_another_encoding_is_refused_as_such(tmp_path, write):
    write(tmp_path, CASES)
    for file in tmp_path.rglob("*.json"):
        file.write_bytes(file.read_text().replace("nodule", "结节").encode("gbk"))
    assert "its encoding is not UTF-8" in read(tmp_path)[1]


def test_each_folder_of_labelmes_converter_has_its_own_numbers(tmp_path):
    for place, case in enumerate(CASES):
        names = ["nodule", "thyroid"][:: 1 if place % 2 else -1]
        levels = case.nodule * np.uint8(names.index("nodule") + 1)
        levels[:9, :9] = names.index("thyroid") + 1
        files = {"img.png": case.grey, "label.png": levels, "label_viz.png": case.grey}
        files["label_names.txt"] = "\n".join(["_background_", *names])
        write_files(tmp_path / f"{case.name}_json", files)
    audit, masks = audited_with_masks(tmp_path, ("nodule",))
    assert not problems(audit)
    assert all(
        (masks[e.id] == case.nodule).all() for e, case in zip(audit.rows, CASES, strict=True)
    )


def track(frame, task=""):
    points = ";".join(f"{x},{y}" for x, y in polygons_of(CASES[0].nodule)[0])
    shape = f'<polygon frame="{frame}" outside="0" points="{points}"/>'
    return f'<track label="nodule" task_id="{task}">{shape}</track>'


def cvat_folder(folder, meta, tracks, videos="ab"):
    clips = {
        f"{name}.mp4": video_bytes(np.repeat([phantom(n).image], 4, axis=0))
        for n, name in enumerate(videos)
    }
    xml = f"<annotations><meta>{meta}</meta>{''.join(tracks)}</annotations>"
    return write_files(folder, clips | {"annotations.xml": xml})


@pytest.mark.parametrize(("subset", "frame"), [("", 5), ("other", 1)])
def test_a_cvat_project_numbers_its_frames_on_through_each_subset(tmp_path, subset, frame):
    task = "<task><id>{}</id><size>4</size><subset>{}</subset><source>{}.mp4</source></task>"
    meta = (
        f"<project><tasks>{task.format(9, '', 'a')}{task.format(10, subset, 'b')}</tasks></project>"
    )
    masks, found = read(cvat_folder(tmp_path, meta, [track(2, 9), track(frame, 10)]))
    assert (sorted(masks), found) == (["a.mp4 (frame 3)", "b.mp4 (frame 2)"], "")


def test_a_cvat_job_is_for_the_only_video_beside_it(tmp_path):
    masks, found = read(cvat_folder(tmp_path / "one", "<job/>", [track(2)], "a"))
    assert (list(masks), found) == (["a.mp4 (frame 3)"], "")
    assert "could be a.mp4 or b.mp4" in read(cvat_folder(tmp_path / "two", "<job/>", [track(2)]))[1]
