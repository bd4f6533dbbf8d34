import io

import cv2
import numpy as np
import pytest
from pydicom import examples

from tests.builders import encoded
from tests.synthetic.colour_scans import COLOURINGS, OVERLAYS
from thyroseg.data.anatomy import make_phantom
from thyroseg.scan_area.colour import find_overlaid_panes
from thyroseg.scan_area.panes import find_panes
from thyroseg.scans.box import Box
from thyroseg.scans.reading import read_frames, read_still


def overlaid(content):
    frame = next(read_frames(io.BytesIO(content)))
    return find_overlaid_panes(frame, find_panes(frame.grey))


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("name", [*COLOURINGS, *OVERLAYS])
def test_only_colour_that_covers_tissue_counts(name, kind):
    for seed in range(4):
        rgb = (COLOURINGS | OVERLAYS)[name](make_phantom(seed).image, np.random.default_rng(seed))
        assert set(overlaid(encoded(rgb, kind))) == {name in OVERLAYS}


def test_no_strip_beside_a_real_scans_elastogram_is_measured(tn3k):
    for seed, path in enumerate(sorted(tn3k.rglob("trainval-image/*.jpg"))[:40]):
        rgb = OVERLAYS["elastography in a box"](read_still(path), np.random.default_rng(seed))
        assert set(overlaid(encoded(rgb, "BMP"))) == {True}


def test_colour_in_the_frame_around_the_scan_does_not_count():
    frame = cv2.cvtColor(np.pad(make_phantom(0).image, 80), cv2.COLOR_GRAY2RGB)
    Box(0, 0, 900, 50).of(frame)[:] = (30, 60, 160)
    assert overlaid(encoded(frame)) == [False]


@pytest.mark.parametrize(("name", "has_flow"), [("jpeg2k", True), ("palette_color", False)])
def test_real_scans(name, has_flow):
    assert set(overlaid(examples.get_path(name).read_bytes())) == {has_flow}
