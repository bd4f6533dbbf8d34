import cv2
import numpy as np
import pytest
from pydicom import examples

from tests.builders import ellipse, scan_of
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.data.anatomy import make_phantom
from thyroseg.scan_area.area import find_scan_area
from thyroseg.scan_area.cropping import resize_to_square
from thyroseg.scan_area.grid import to_mask, to_model_input
from thyroseg.scans.reading import read_still


@pytest.mark.parametrize("seed", range(20))
def test_the_scan_is_found_in_a_frame_and_left_whole_without_one(seed):
    scan = make_phantom(seed).image
    frame, box = in_scanner_frame(scan, np.random.default_rng(seed))
    assert np.abs(np.subtract(find_scan_area(frame).box, box)).max() <= 3
    # A saturated skin line is flat, so its few rows may go.
    assert find_scan_area(scan).box == pytest.approx((0, 0, *scan.shape[::-1]), abs=5)


@pytest.mark.parametrize("margin", [0, 40, 255])
@pytest.mark.parametrize("zoom", [1, 4])
def test_any_margin_at_any_resolution(margin, zoom):
    frame = np.pad(make_phantom(0, (240, 320)).image, ((50, 70), (90, 30)), constant_values=margin)
    found = find_scan_area(cv2.resize(frame, None, fx=zoom, fy=zoom)).box
    assert np.abs(np.divide(found, zoom) - (90, 50, 410, 290)).max() <= 3


def test_harsh_speckle_is_not_taken_for_text():
    speckle = np.random.default_rng(0).exponential(110, (200, 300)).clip(0, 255).astype(np.uint8)
    assert find_scan_area(speckle).box == (0, 0, 300, 200)


@pytest.mark.parametrize(("name", "last_text_row"), [("palette_color", 59), ("rgb_color", 52)])
def test_a_real_frames_header_stays_outside(name, last_text_row):
    assert find_scan_area(read_still(examples.get_path(name))).box.top > last_text_row


def test_nothing_is_found_where_there_is_no_tissue():
    text_only, _ = in_scanner_frame(np.zeros((300, 400), np.uint8), np.random.default_rng(2))
    blanks = [np.full((200, 300), level, np.uint8) for level in (0, 128, 255)]
    slivers = [np.ones((1, 1), np.uint8), scan_of(np.zeros((3, 5000), bool))]
    assert [find_scan_area(grey) for grey in (text_only, *blanks, *slivers)] == [None] * 6


@pytest.mark.parametrize("shape", [(150, 170), (300, 500), (120, 700)])
def test_a_mask_comes_back_from_the_grid_unshifted(shape):
    truth = ellipse(shape, (70.3, 60.6), (40, 25), degrees=30)
    padding = ((31, 10), (57, 20))
    source = to_model_input(np.pad(scan_of(truth), padding), 192)
    truth = np.pad(truth, padding)
    on_grid = resize_to_square(source.box.of(truth).astype(np.float32), 192)
    mask = to_mask(on_grid, source, threshold=0.5, min_area=0).mask
    assert (mask ^ truth).sum() < 0.03 * truth.sum()
    assert np.abs(np.argwhere(mask).mean(0) - np.argwhere(truth).mean(0)).max() < 0.15


def test_specks_are_dropped_and_nodules_kept():
    source = to_model_input(scan_of(np.zeros((100, 100), bool)), 100)
    probability = np.zeros((100, 100), np.float32)
    probability[10:13, 10:13] = probability[50:54, 50:54] = 1
    assert to_mask(probability, source, 0.5, min_area=0.001).mask.sum() == 16
