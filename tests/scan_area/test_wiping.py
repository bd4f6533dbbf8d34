"""What is shown of a frame: every echo, and no name."""

import cv2
import numpy as np
import pytest

from tests.builders import ellipse
from tests.synthetic.lettered_frames import LETTERINGS, measure_legible
from thyroseg.data.anatomy import make_phantom
from thyroseg.scan_area.panes import find_panes
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.box import Box
from thyroseg.scans.reading import read_still


def scan(seed):
    return make_phantom(seed, (240, 300)).image


def show(frame):
    return keep_tissue_alone(frame, find_panes(frame))


def write(frame, text, corner, level=235):
    """Gives the pixels that it inked."""
    ink = cv2.putText(np.zeros_like(frame), text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255) > 127
    frame[ink] = level
    return ink


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("lettering", LETTERINGS)
def test_no_letter_beside_the_tissue_is_shown(lettering, seed):
    frame, ink, box = LETTERINGS[lettering](scan(seed), np.random.default_rng(seed))
    assert len(find_panes(frame)) == 1
    shown = show(frame)
    # What can be read is an edge between ink and the ground beside it.
    edges = cv2.morphologyEx(shown, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))
    assert (edges[ink] > 40).mean() < 0.02
    middle = Box(box.left + 110, box.top + 80, box.right - 110, box.bottom - 60)
    np.testing.assert_array_equal(middle.of(shown), middle.of(frame))


def with_dark_nodule(seed, centre):
    """Its sparse, faint echoes are what tells it from a cyst. They are no patch of tissue."""
    nodule, rng = ellipse((240, 300), centre, (170, 45)), np.random.default_rng(seed)
    echoes = cv2.GaussianBlur((rng.random(nodule.shape) < 0.004) * 600.0, (0, 0), 2.5, sigmaY=1)
    return np.pad(np.where(nodule, echoes, scan(seed)).astype(np.uint8), 80), np.pad(nodule, 80)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("centre", [(150, 120), (60, 120), (150, 200)])
def test_a_dark_nodule_keeps_its_echoes_and_its_calipers(seed, centre):
    frame, nodule = with_dark_nodule(seed, centre)
    cv2.drawMarker(frame, (centre[0] + 80, centre[1] + 55), 255, markerSize=9)
    assert (show(frame) != frame)[nodule].mean() < 0.01


@pytest.mark.parametrize("level", [70, 235])
@pytest.mark.parametrize("row", [205, 345])
def test_a_name_in_a_shadow_or_under_the_scan_is_hidden(level, row):
    frame, _ = with_dark_nodule(0, (150, 120))
    frame[325:335:2, 100:360:5] = 12  # A faint far field.
    ink = write(frame, "DOE JANE 4711", (150, row), level)
    assert measure_legible(frame, ink) < 0.01


def test_real_nodules_are_shown_as_they_are(tn3k):
    for path in sorted(tn3k.rglob("trainval-image/*.jpg"))[::5]:
        grey = read_still(path)
        nodule = read_still(path.parent.with_name("trainval-mask") / path.name) > 127
        assert (show(grey) != grey)[nodule].mean() <= 0.01, path.name
