import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom.uid import CTImageStorage

from tests.builders import (
    DARK_IS_NODULE,
    audited,
    dicom,
    dicom_bytes,
    encoded,
    kept,
    mask_of,
    phantom,
    phantom_pairs,
    places,
    problems,
    scan_of,
    thyroseg,
    write_files,
)
from tests.synthetic.lettered_frames import LETTERINGS
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.data.anatomy import make_phantom
from thyroseg.data.folder import fetch_folder
from thyroseg.scan_area.area import find_scan_area
from thyroseg.scan_area.grid import to_model_input
from thyroseg.scan_area.likeness import find_similar_pairs, make_signature
from thyroseg.settings.fetch import Choices

SEEDS = range(12)


@pytest.fixture
def clean(audit):
    return kept(audit(phantom_pairs(SEEDS)))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Images/Scan {}.PNG", "MASKS/scan {}.bmp"),
        ("imgs/{}.tif", "Ground Truth/{}_segmentation.png"),
        ("{}.png", "{}_mask.png"),
        ("all/{}.png", "all/{}-GT.png"),
        ("images/img_{}.png", "labels/mask_{}.png"),
        ("images/{}.png", "masks/{}.png.png"),
        ("batch{}/image.png", "batch{}/mask.png"),
        ("images/batch{}/a.png", "annotations/batch{}/a.png"),
        ("images/{}.png", "masks/0/{}.png"),
        ("imagesTr/seg_{}_0000.png", "labelsTr/seg_{}.png"),
        ("benign/images/{}.png", "benign/images/{}_mask.png"),
        ("thyroid_segmentation/p_image/{}.png", "thyroid_segmentation/p_mask/{}.png"),
        ("Val d'Hebron/JPEGImages/é{}.png", "Val d'Hebron/SegmentationClass/e\u0301{}.png"),
        ("Dataset001/imagesTr/case_{}_0000.png", "Dataset001/labelsTr/case_{}.png"),
    ],
)
def test_every_layout_gives_the_same_data(audit, clean, image, mask):
    litter = {"README.md": "x", "dataset.json": "{}", "images/.DS_Store": "", "Thumbs.db": ""}
    litter |= {
        "AUTORUN.INF": "x",
        "CT1": dicom_bytes(dicom(mask_of(0), SOPClassUID=CTImageStorage)),
    }
    result = audit(phantom_pairs(SEEDS, image, mask) | litter)
    assert kept(result) == clean and not result.findings.problems


@pytest.mark.parametrize("folders", ["{split}/{kind}s", "{kind}s/{split}", "{split}-{kind}"])
def test_ready_splits_are_kept_though_names_repeat(audit, folders):
    files, expected = {}, {}
    for seed, (split, place) in enumerate(
        [("Train", "train"), ("validation", "fold 0"), ("test_set", "test")]
    ):
        image, mask = (folders.format(split=split, kind=k) + "/0.png" for k in ("image", "mask"))
        files |= {image: phantom(seed).image, mask: mask_of(seed)}
        expected[image] = place
    assert places(audit(files)) == expected


def test_nnunets_test_scans_count_only_with_labels(audit):
    files = phantom_pairs(SEEDS, "imagesTr/c{}_0000.png", "labelsTr/c{}.png")
    test = phantom_pairs([20], "imagesTs/c{}_0000.png", "labelsTs/c{}.png")
    found = places(audit(files | test))
    assert [name for name in found if found[name] == "test"] == ["imagesTs/c20_0000.png"]
    del test["labelsTs/c20.png"]
    assert len(places(audit(files | test))) == len(SEEDS)


def test_every_form_of_scan_and_mask_gives_the_same_pixels(audit, clean):
    palette = Image.fromarray(mask_of(1) // 255)
    palette.putpalette([0, 0, 0, 128, 0, 0])
    files = phantom_pairs(SEEDS) | {
        "masks/0.png": mask_of(0) // 255,
        "masks/1.png": encoded(palette),
    }
    files["masks/2.jpg"] = files.pop("masks/2.png")
    files["images/3"] = dicom_bytes(dicom(files.pop("images/3.png"), PatientID=""))
    files["images/1.2.840.4"] = dicom_bytes(dicom(files.pop("images/4.png"), PatientID=""))
    files["masks/1.2.840.4.png"] = files.pop("masks/4.png")
    assert kept(audit(files)) == clean


def test_a_cine_loops_frames_stay_together(audit):
    def loop(frames):
        first, *rest = map(Image.fromarray, frames)
        return encoded(first, "TIFF", save_all=True, append_images=rest)

    files = phantom_pairs(SEEDS) | {
        "images/a.tif": loop(phantom(seed).image for seed in range(20, 26)),
        "masks/a.tif": loop(map(mask_of, range(20, 26))),
        "images/b.tif": loop(phantom(seed).image for seed in range(30, 33)),
        "masks/b_frame0002.png": mask_of(31),
    }
    found = places(audit(files))
    assert len({found[f"images/a.tif (frame {n})"] for n in range(1, 7)}) == 1
    assert [name for name in found if "b.tif" in name] == ["images/b.tif (frame 2)"]
    more = places(audit(files | {"masks/b_frame0001.png": mask_of(30)}))
    assert more["images/b.tif (frame 1)"] == more["images/b.tif (frame 2)"]
    assert "frames: 6 in images/a.tif, 1 in" in problems(audit(files | {"masks/a.tif": mask_of(0)}))


@pytest.mark.parametrize(
    ("gland", "nodule", "extension"),
    [(1, 2, "png"), (128, 255, "png"), (255, 1, "png"), (255, 128, "jpg"), (100, 200, "jpg")],
)
def test_several_labels_stop_the_run_until_one_is_chosen(tmp_path, gland, nodule, extension):
    files = {f"images/{seed}.png": phantom(seed).image for seed in SEEDS}
    for seed in SEEDS:
        mask = np.select([phantom(seed).nodule, phantom(seed).gland], [nodule, gland])
        files[f"masks/{seed}.{extension}"] = mask.astype(np.uint8)
    root = write_files(tmp_path / "scans", files)
    assert "-S data.label=N" in problems(audited(root, None))
    assert "no mask holds label 60" in problems(audited(root, [60]))
    truths = {phantom(seed).image.tobytes(): phantom(seed).nodule for seed in SEEDS}
    ious = []

    def compare(_, pixels):
        truth = truths[pixels.frame.grey.tobytes()]
        ious.append((pixels.outlines & truth).sum() / (pixels.outlines | truth).sum())

    assert not audited(root, [nodule], compare).findings.problems
    assert min(ious) > (0.95 if extension == "jpg" else 0.9999)


def test_labels_that_differ_between_masks_stop_it_but_soft_edges_and_empty_masks_do_not(audit):
    files = phantom_pairs(SEEDS)
    files["masks/0.png"] = cv2.GaussianBlur(mask_of(0), (0, 0), 1.5)
    files["masks/1.png"] = np.zeros_like(mask_of(1))
    assert len(places(audit(files))) == len(SEEDS)
    assert "several label values" in problems(audit(files | {"masks/2.png": mask_of(2) // 127}))


def test_one_report_lists_every_problem(tmp_path):
    files = {}
    for split, seeds in (("train", range(6)), ("test", range(6, 9))):
        files |= phantom_pairs(seeds, f"{split}/images/{{}}.png", f"{split}/masks/{{}}.png")
    del files["train/masks/0.png"], files["train/images/1.png"]
    files["train/masks/2.png"] = mask_of(2)[:50]
    files["train/images/3.png"], files["train/masks/3.png"] = encoded(mask_of(3))[:90], b""
    files["test/images/6.png"] = phantom(4).image
    files["test/images/7.png"] = encoded(phantom(5).image + np.uint8(3), "JPEG")
    files["test/masks/8_mask.png"] = mask_of(8)
    result = thyroseg("audit", write_files(tmp_path, files))
    for line in (
        "train/images/0.png has no mask",
        "train/masks/1.png has no scan",
        "train/images/2.png is 128 x 96, but train/masks/2.png is 128 x 50",
        "train/images/3.png: the picture is cut off",
        "train/masks/3.png: the file is empty",
        "is the same picture as test/images/6.png",
        "% like test/images/7.png",
        "test/masks/8_mask.png share a name",
    ):
        assert line in result.stdout
    assert result.exit_code == 1 and result.stderr.endswith("problems listed above: 8\n")


def test_a_copy_never_ends_up_in_another_split_than_its_original(audit, clean):
    copies = {
        f"images/copy{s}.png": phantom(s).image // 8 * 7 + phantom(s).image % 8 for s in SEEDS
    }
    copies |= {f"masks/copy{seed}.png": mask_of(seed) for seed in SEEDS}
    found = places(audit(phantom_pairs(SEEDS) | copies))
    twins = [{found[f"images/{seed}.png"], found[f"images/copy{seed}.png"]} for seed in SEEDS]
    assert all(len(pair) == 1 for pair in twins) and len(set(found.values())) == 6


def test_scans_that_share_only_a_sector_or_a_frame_are_not_alike():
    y, x = np.indices((240, 320))
    sector = (np.abs(np.arctan2(x - 160, y + 50)) < 0.58) & (np.hypot(x - 160, y + 50) < 290)
    scans = [make_phantom(seed, (240, 320)).image for seed in range(12)]
    framed = [in_scanner_frame(scan, np.random.default_rng(0))[0] for scan in scans]
    pictures = [
        *framed,
        scans[3],
        *(make_phantom(s, (240, 320)).image * sector for s in range(20, 32)),
    ]
    signatures = [make_signature(grey, find_scan_area(grey)) for grey in pictures]
    assert [pair[:2] for pair in find_similar_pairs(signatures)] == [(3, 12)]


def test_raw_data_has_the_scan_area_and_not_the_text_around_it(tmp_path):
    scan = make_phantom(0, (240, 320))
    framed, box = in_scanner_frame(scan.image, np.random.default_rng(1))
    mask = np.zeros_like(framed)
    box.of(mask)[:] = scan.nodule
    files = phantom_pairs(range(1, 12)) | {"images/a.png": framed, "masks/a.png": mask}
    manifest = fetch_folder(tmp_path / "raw", write_files(tmp_path / "scans", files), Choices())
    area = find_scan_area(framed).box
    (sample,) = [sample for sample in manifest.samples if sample.box == area]
    stored, stored_mask = sample.image_and_mask(tmp_path / "raw")
    assert stored.sum() == area.of(stored).sum() < framed.sum()
    assert np.array_equal(stored_mask, mask)
    trained_on, predicted_on = to_model_input(stored, 64, sample.box), to_model_input(framed, 64)
    assert np.abs(trained_on.pixels.astype(int) - predicted_on.pixels).mean() < 0.5
    assert np.array_equal(box.of(stored)[scan.gland], box.of(framed)[scan.gland])


@pytest.mark.parametrize("lettering", LETTERINGS)
def test_raw_data_has_no_letter_from_beside_the_tissue(tmp_path, lettering):
    scan = make_phantom(0, (240, 320))
    framed, ink, box = LETTERINGS[lettering](scan.image, np.random.default_rng(2))
    mask = np.zeros_like(framed)
    box.of(mask)[:] = scan.nodule
    files = phantom_pairs(range(1, 12)) | {"images/a.png": framed, "masks/a.png": mask}
    manifest = fetch_folder(tmp_path / "raw", write_files(tmp_path / "scans", files), Choices())
    stored = max((sample.image(tmp_path / "raw") for sample in manifest.samples), key=np.size)
    assert stored[ink].max() < 40 and np.ptp(framed[cv2.dilate(ink * np.uint8(1), None) > 0]) > 100


def test_a_dual_view_is_two_scans_of_one_patient_and_a_doppler_pane_is_left_out(audit):
    def dual(kind):
        return np.hstack([np.pad(getattr(phantom(seed), kind), 10) for seed in (20, 21)])

    flow = np.dstack([dual("image")] * 3)[::-1]
    flow[30:60, 30:60] = (255, 0, 0)
    files = {"images/a.png": dual("image"), "masks/a.png": dual("nodule")}
    files |= {"images/b.png": flow, "masks/b.png": dual("nodule")[::-1]}
    found = places(audit(phantom_pairs(SEEDS) | files))
    assert found["images/a.png (pane 1)"] == found["images/a.png (pane 2)"]
    assert [name for name in found if "b.png" in name] == ["images/b.png (pane 2)"]


def in_colour(seed, colour):
    return phantom(seed).nodule[..., None] * np.array(colour, np.uint8)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"masks/1.png": mask_of(1) - cv2.erode(mask_of(1), None)},
            "1.png: the mask is an outline",
        ),
        (
            {"masks/1.png": np.maximum(mask_of(1), phantom(1).image)},
            "1.png: the mask shows the scan",
        ),
        ({"masks/1.png": mask_of(1) | 255}, "1.png: the mask covers the picture"),
        (
            {f"masks/{s}.png": in_colour(s, (255, 0, 0) if s else (0, 128, 0)) for s in SEEDS},
            "#008000 and #ff0000",
        ),
        ({"masks/1_mask_2.png": mask_of(2)}, "is a second mask of images/1.png"),
        (
            phantom_pairs([20], "imagesTr/c_0000.png", "labelsTr/c.png")
            | {"imagesTr/c_0001.png": phantom(21).image},
            "is a second channel of imagesTr/c_0000.png",
        ),
    ],
)
def test_the_audit_names_the_real_cause(audit, files, cause):
    assert cause in problems(audit(phantom_pairs(SEEDS) | files))


def test_a_bundle_is_scored_on_a_folder_as_predict_and_score_would(tmp_path):
    files = {f"images/{seed}.png": scan_of(phantom(seed).nodule, seed) for seed in range(3)}
    write_files(tmp_path / "scans", files | {f"masks/{s}.png": mask_of(s) for s in range(3)})
    model = ("--model", DARK_IS_NODULE)
    metrics = json.loads(thyroseg("evaluate", tmp_path / "scans", *model, "--json").stdout)
    thyroseg("predict", tmp_path / "scans/images", "--out", tmp_path / "out", *model)
    scored = thyroseg("score", tmp_path / "out/masks", tmp_path / "scans/masks", "--json")
    assert metrics == json.loads(scored.stdout) and metrics["dice"] > 0.9
