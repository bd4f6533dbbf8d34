"""Boxes through a clip, against the ellipses that the clip was drawn from."""

import cv2
import numpy as np
import pytest

from tests.builders import drifting, ellipse
from thyroseg import UserError, predict
from thyroseg.data.anatomy import make_phantom
from thyroseg.scans.box import Box
from thyroseg.scans.shapes import square

SHAPE = (200, 240)
# It swings out and back, so that a straight line between two boxes would miss it.
CENTRES = [(70 + round(28 * np.sin(np.pi * n / 10)), 80) for n in range(11)]
TRUTH = [ellipse(SHAPE, centre, (20, 14)) for centre in CENTRES]


@pytest.fixture(scope="module")
def clip():
    (still,) = drifting([[CENTRES[0], (150, 150)]])
    return np.stack([np.roll(still, x - CENTRES[0][0], 1) for x, _ in CENTRES])


def boxes_in(*numbers):
    return {number: Box.bounding(TRUTH[number - 1]) for number in numbers}


def test_two_boxes_set_the_extent_and_the_outline_moves_with_the_tissue(clip):
    result = predict(clip, boxes=boxes_in(2, 10))
    (lesion,) = result.lesions
    assert lesion.frames == tuple(range(2, 11)) and len(result.frames) == 11
    assert [row.corrected for row in result.rows] == ["box", *["followed"] * 7, "box"]
    for frame, truth in zip(result.frames[1:10], TRUTH[1:10], strict=True):
        assert 2 * (frame.mask & truth).sum() / (frame.mask.sum() + truth.sum()) > 0.85


def test_one_box_is_followed_both_ways_until_the_nodule_is_gone():
    case = make_phantom(3)
    cleared = cv2.inpaint(case.image, cv2.dilate(case.nodule.view(np.uint8), square(9)), 5, 0)
    frames = np.stack([cleared] * 4 + [case.image] * 5 + [cleared] * 4)
    result = predict(frames, boxes={6: Box.bounding(case.nodule)})
    assert [lesion.frames for lesion in result.lesions] == [(5, 6, 7, 8, 9)]


def test_one_box_is_not_followed_into_another_scan():
    case, other = make_phantom(3, (200, 240)), make_phantom(4, (200, 240))
    frames = np.stack([case.image] * 3 + [np.where(case.nodule, case.image, other.image)] * 3)
    assert predict(frames, boxes={2: Box.bounding(case.nodule)}).lesions[0].frames == (1, 2, 3)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"boxes": {}}, "give one or more"),
        ({"boxes": [(1, 2, 30, 40)]}, "give one or more"),
        ({"boxes": {0: (1, 2, 30, 40)}}, "frame 0: the scan has frames 1 to 11"),
        ({"boxes": {1: (1, 2)}}, "give left, top"),
        ({"boxes": boxes_in(1), "frame": 1}, "either boxes, or box"),
    ],
)
def test_boxes_that_cannot_be_meant_are_refused(clip, given, cause):
    with pytest.raises(UserError, match=cause):
        predict(clip, **given)
