import cv2
import numpy as np
import pytest

from tests.builders import ellipse
from tests.synthetic.dual_views import LAYOUTS, dual_view
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.data.anatomy import make_phantom
from thyroseg.scan_area.panes import find_panes
from thyroseg.scans.box import Box
from thyroseg.scans.reading import read_still


def scan(seed, shape=(240, 300)):
    return make_phantom(seed, shape).image


def assert_found(panes, boxes):
    assert len(panes) == len(boxes)
    assert np.abs(np.subtract([pane.box for pane in panes], boxes)).max() <= 8


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_pane_of_a_dual_view_is_found_with_or_without_a_frame(layout, seed):
    dual, *boxes = dual_view(scan(seed), scan(seed + 10), LAYOUTS[layout])
    assert_found(find_panes(dual), boxes)
    framed, box = in_scanner_frame(dual, np.random.default_rng(seed))
    assert_found(find_panes(framed), [each.moved(box.left, box.top) for each in boxes])


@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
def test_two_fans_are_two_panes(stack):
    y, x = np.indices((240, 400))
    reach = np.hypot(x - 200, y + 60)
    fan = (np.abs(x - 200) < 0.6 * (y + 60)) & (reach > 80) & (reach < 290)
    assert len(find_panes(stack([scan(seed, fan.shape) * fan for seed in (0, 1)]))) == 2


def test_four_pictures_are_four_panes():
    rows = [np.hstack([np.pad(scan(2 * row + n), 6) for n in (0, 1)]) for row in (0, 1)]
    corners = {(pane.box.left // 300, pane.box.top // 240) for pane in find_panes(np.vstack(rows))}
    assert corners == {(0, 0), (0, 1), (1, 0), (1, 1)}


@pytest.mark.parametrize("zoom", [1, 2.4])
def test_thumbnails_are_no_panes_at_any_resolution(zoom):
    frame = np.zeros((600, 800), np.uint8)
    frame[120:460, 150:590] = scan(0, (340, 440))
    frame[120:260, 600:780] = frame[290:430, 600:780] = scan(1, (140, 180))
    (pane,) = find_panes(cv2.resize(frame, None, fx=zoom, fy=zoom))
    assert np.divide(pane.box, zoom) == pytest.approx((150, 120, 590, 460), abs=8)


@pytest.mark.parametrize("quality", [10, 20, 40])
def test_jpegs_blocks_are_no_seams(quality):
    for seed in range(10):
        _, saved = cv2.imencode(".jpg", scan(seed, (300, 520)), (cv2.IMWRITE_JPEG_QUALITY, quality))
        (pane,) = find_panes(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))
        assert pane.box.width > 500


def test_a_scanned_report_has_no_pane():
    paper = np.linspace(240, 200, 600) + np.random.default_rng(0).normal(0, 6, (800, 600))
    assert find_panes(paper.clip(0, 255).astype(np.uint8)) == []


def test_a_files_regions_part_what_the_picture_does_not():
    halves = [Box(0, 0, 250, 240), Box(250, 0, 500, 240)]
    assert len(find_panes(scan(0, (240, 500)))) == 1
    assert_found(find_panes(scan(0, (240, 500)), halves), halves)


@pytest.mark.parametrize("seed", range(6))
def test_lines_and_a_cyst_from_side_to_side_leave_a_scan_whole(seed):
    boxed, cystic = scan(seed, (240, 420)), scan(seed, (300, 300))
    cv2.rectangle(boxed, (150, 40), (300, 200), 255, 2)
    cyst = ellipse(cystic.shape, (150, 150), (200, 50)).astype(np.float32)
    cystic = (cystic * (1 - cv2.GaussianBlur(cyst, (0, 0), 5))).astype(np.uint8)
    for picture in (boxed, cystic):
        assert_found(find_panes(picture), [Box.covering(picture)])


def test_real_single_scans_stay_whole_and_real_pairs_are_parted(tn3k):
    scans = [read_still(path) for path in sorted(tn3k.rglob("trainval-image/*.jpg"))[::15]]
    assert {len(find_panes(grey)) for grey in scans} == {1}
    sized = [cv2.resize(grey, (360, 320), interpolation=cv2.INTER_AREA) for grey in scans[:80]]
    for stack in (np.hstack, np.vstack):
        pairs = [stack(sized[start : start + 2]) for start in range(0, len(sized), 2)]
        assert np.mean([len(find_panes(pair)) == 2 for pair in pairs]) >= 0.9


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("radii", "fluid"), [((190, 100), 0), ((200, 70), 8), ((150, 90), 0)])
def test_a_wide_cyst_with_a_sharp_wall_is_no_dual_view(seed, radii, fluid):
    tall = scan(seed, (600, 336))
    tall[ellipse(tall.shape, (168, 230), radii)] = fluid
    assert_found(find_panes(np.pad(tall, 50)), [Box.covering(tall).moved(50, 50)])


def test_a_real_cyst_from_side_to_side_with_a_caliper_across_it_stays_whole(tn3k):
    assert len(find_panes(read_still(tn3k / "trainval-image/0139.jpg"))) == 1
