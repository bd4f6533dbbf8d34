"""Boxes and calipers train as model-labelled outlines, and are scored only as boxes."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.builders import (
    DARK_IS_NODULE,
    audited,
    ellipse,
    phantom,
    problems,
    scan_of,
    small_settings,
    thyroseg,
    trained,
    write_files,
)
from tests.synthetic import box_files
from tests.synthetic import label_files as formats
from tests.synthetic.label_files import Case
from thyroseg.data.folder import fetch_folder
from thyroseg.data.preprocessing import build_store
from thyroseg.data.store import Store
from thyroseg.evaluation.metrics_files import write_metrics
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.run import evaluate_run
from thyroseg.ingest.formats.shapes import bound_calipers
from thyroseg.scan_area.cropping import find_boxes
from thyroseg.scans.box import Box
from thyroseg.settings.fetch import Choices

CASES = [Case(f"s{n}", phantom(n).image, phantom(n).nodule) for n in range(12)]


@pytest.mark.parametrize("kind", box_files.WRITERS)
def test_each_format_gives_the_nodules_boxes(tmp_path, kind):
    box_files.WRITERS[kind](tmp_path, CASES[:4])
    audit = audited(tmp_path, ("nodule",))
    assert not problems(audit)
    assert [list(row.boxes) for row in audit.rows] == [find_boxes(e.nodule) for e in CASES[:4]]


@pytest.mark.parametrize("degrees", range(0, 180, 25))
def test_two_calipers_give_the_box_of_the_ellipse_that_they_measure(degrees):
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    lines = [
        100.5 + np.outer([-r, r], way) for r, way in ((50, along), (20, along[::-1] * (-1, 1)))
    ]
    truth = Box.bounding(ellipse((200, 200), (100, 100), (50, 20), degrees))
    assert np.abs(np.subtract(bound_calipers(*lines, (200, 200)), truth)).max() <= 1
    assert bound_calipers(lines[0], lines[1] + 70 * along, (200, 200)) is None


def test_a_lone_caliper_is_refused_unless_its_nodule_has_an_outline(tmp_path):
    formats.labelme(tmp_path, CASES[:3])
    y, x = np.argwhere(CASES[0].nodule).mean(0).tolist()
    line = {"label": "nodule", "shape_type": "line", "points": [[x - 5, y], [x + 5, y]]}
    box = {"label": "nodule", "shape_type": "rectangle", "points": [[x - 5, y - 5], [x + 5, y + 5]]}
    shapes = json.loads((tmp_path / "s0.json").read_text())["shapes"]
    write_files(tmp_path, {"s0.json": json.dumps({"shapes": [*shapes, line, box]})})
    audit = audited(tmp_path)
    assert not problems(audit) and not audit.rows[0].boxes
    write_files(tmp_path, {"s0.json": json.dumps({"shapes": [line]})})
    assert "s0.json: a caliper's line crosses no other" in problems(audited(tmp_path))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("0 0.5 0.5 0.2 0.2 0.9", "drop any confidence"), ("0 50 50 20 20", "are pixels")],
)
def test_a_yolo_line_that_could_be_misread_is_refused(tmp_path, line, cause):
    box_files.yolo(tmp_path, CASES[:3])
    assert cause in problems(audited(write_files(tmp_path, {"labels/s0.txt": line})))


def test_an_empty_yolo_file_is_a_scan_that_nobody_marked(tmp_path):
    box_files.yolo(tmp_path, CASES[:3])
    assert "nobody marked" in audited(write_files(tmp_path, {"labels/s0.txt": ""})).rows[0].left_out


def test_the_model_outlines_real_nodules_from_their_calipers(tn3k, tmp_path):
    cases = []
    for n in range(0, 60, 5):  # `boxed` validated on these, and did not train on them.
        grey, mask = (Image.open(tn3k / f"trainval-{e}/{n:04d}.jpg") for e in ("image", "mask"))
        cases.append(
            Case(str(n), np.asarray(grey.convert("L")), np.asarray(mask.convert("L")) > 127)
        )
    box_files.labelme_calipers(tmp_path / "scans", cases)
    index = fetch_folder(tmp_path / "raw", tmp_path / "scans", Choices())
    truths = {e.id: cases[int(e.pair.stem) // 5].nodule for e in audited(tmp_path / "scans").scans}
    pairs = [(e.image_and_mask(tmp_path / "raw")[1], truths[e.id]) for e in index.samples]
    assert np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]) > 0.92
    assert "12 are model-labelled" in index.credit


def test_boxes_train_and_no_dice_is_scored_against_them(tmp_path):
    """The test scans have outlines and boxes, and the others only boxes."""
    box_files.coco(tmp_path / "scans/trainval", CASES[:8])
    box_files.coco(tmp_path / "scans/test", CASES[8:10])
    formats.labelme(tmp_path / "scans/test", CASES[10:])
    raw, settings = tmp_path / "raw", small_settings({"train.epochs": 1})
    fetch_folder(raw, tmp_path / "scans", Choices())
    build_store(raw, tmp_path, settings.preprocess)
    store = Store(tmp_path)
    fold = store.index.folds[0]
    assert fold.by_boxes and len(fold.train) + len(fold.val) == 8
    for rows, are_boxes in ((fold.val, True), (fold.train, False)):
        masks = [store.samples[row, 1] > 127 for row in rows]
        assert all((find_boxes(e)[0].of(e).mean() > 0.97) == are_boxes for e in masks)

    trained(settings.train, store, tmp_path)
    record, curves = evaluate_run(
        tmp_path / "model", raw, settings.train, settings.evaluate, tmp_path
    )
    val, test = (record.scores[split].metrics for split in ("val", "test"))
    assert "box_iou" in val and not [key for key in val if "dice" in key or key == "iou"]
    assert test["images"] == 2 and "dice" in test and "box_iou" not in test
    write_metrics(record, curves, tmp_path / "metrics")
    assert RunRecord.read(tmp_path / "metrics/run.json") == record and record.format == 3


def test_a_folder_of_boxes_is_scored_by_the_overlap_of_boxes(tmp_path):
    dark, drawn = (ellipse((256, 256), (x, 100), (40.5, 20.5)) for x in (100, 127))
    box_files.voc(tmp_path, [Case("a", scan_of(dark), drawn)])
    metrics = json.loads(thyroseg("evaluate", tmp_path, "--model", DARK_IS_NODULE, "--json").stdout)
    assert metrics["box_iou"] == pytest.approx(54 / 108, abs=0.02) and "dice" not in metrics
