import math

import cv2
import numpy as np
import pytest

import thyroseg
from benchmarks.boxes import inscribed_ellipse
from tests.builders import DARK_IS_NODULE, drifting, ellipse, scan_of, simple_scan
from tests.synthetic.colour_scans import OVERLAYS
from thyroseg.data.anatomy import make_phantom
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.split import draw_boxes
from thyroseg.inference.corrections import apply_brush, delete_lesion
from thyroseg.inference.lesions import summarise_lesions
from thyroseg.inference.prompting import add_box
from thyroseg.inference.tracking import number_corrected
from thyroseg.outputs.frame_state import FrameState
from thyroseg.scan_area.cropping import cut_out, jitter_box
from thyroseg.scans.box import Box

TWO = drifting([[(60, 60), (180, 140)]])[0]


@pytest.fixture(scope="module")
def model():
    return thyroseg.load_model("boxed")


@pytest.fixture(scope="module")
def frame():
    return thyroseg.predict(TWO, DARK_IS_NODULE).frames[0]


def test_a_box_beats_the_ellipse_in_it_on_phantoms():
    dices = []
    for seed in range(12):
        case = make_phantom(seed)
        boxes = draw_boxes(str(seed), case.nodule)
        ours = [thyroseg.predict(case.image, box=box).frames[0].mask for box in boxes]
        ellipses = [inscribed_ellipse(box, case.nodule.shape) for box in boxes]
        dices.append([ImageScore.of("", np.any(m, 0), case.nodule).dice for m in (ours, ellipses)])
    ours, ellipses = np.mean(dices, 0)
    assert ours > max(ellipses + 0.02, 0.92)


def test_a_box_gives_its_own_nodule_alone_in_the_frame_that_was_named(model):
    loop = drifting([[(60, 60), (180, 140)], [(60, 60), (205, 175)]])
    result = thyroseg.predict(loop, spacing=0.1, box=(183, 159, 228, 191), frame=2)
    (row,) = result.rows
    assert (row.frame, row.lesion, row.corrected, row.model) == (2, 1, "box", model.name)
    assert (row.centre_x_px, row.centre_y_px, row.width_mm) == pytest.approx((205, 175, 4.1), abs=1)
    (frame,) = result.frames
    assert frame.mask.sum() == row.area_px and (frame.probability[frame.mask] > 0.5).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"box": (1, 2, 3)}, "give left, top, right and bottom"),
        ({"box": (0, 0, 50, math.nan)}, "give left, top"),
        ({"box": (90, 90, 40, 40)}, "should span 4 pixels"),
        ({"box": (500, 500, 600, 600)}, "within the frame of 240 x 200"),
        ({"frame": 2}, "has frames 1 to 1"),
        ({"source": np.stack([TWO, TWO])}, "say which frame"),
        ({"box": None, "frame": 1}, "give the box too"),
        ({"model": "fast"}, "takes no box"),
        ({"model": "boxed", "box": None}, "only in a box"),
        ({"source": OVERLAYS["colour Doppler"](TWO, np.random.default_rng(0))}, "colour Doppler"),
    ],
    ids=range(10),
)
def test_a_bad_box_is_named(given, cause):
    with pytest.raises(thyroseg.UserError, match=cause):
        thyroseg.predict(**{"source": TWO, "box": (38, 44, 82, 76)} | given)


def test_a_box_replaces_the_outline_in_it_and_no_other(frame, model):
    spoiled = apply_brush(frame, [(60, 60), (120, 60)], 10, erases=False)
    (mended,) = add_box([spoiled], [TWO], 1, Box(39, 45, 82, 76), None, model)
    rows = sorted(mended.rows, key=lambda row: row.centre_x_px)
    assert [row.corrected for row in rows] == ["box", None]
    assert ImageScore.of("", mended.mask, frame.mask).dice > 0.95


def test_the_brush_joins_and_fills_and_the_eraser_parts(frame):
    joined = apply_brush(frame, [(60, 60), (180, 140)], 3, erases=False)
    assert [(row.corrected, row.confidence) for row in joined.rows] == [("brush", None)]
    assert len(apply_brush(joined, [(120, 80), (120, 120)], 2, erases=True).nodules) == 2
    ring = [
        (round(60 + 40 * np.cos(a)), round(140 + 40 * np.sin(a))) for a in np.linspace(0, 7, 60)
    ]
    assert apply_brush(frame, ring, 2, erases=False).rows[0].area_px == pytest.approx(
        np.pi * 42**2, rel=0.03
    )
    assert apply_brush(frame, [(10, 190)], 4, erases=True) is frame


def test_a_deletion_shows_in_the_row_that_is_left(frame):
    (other,), (row,) = delete_lesion(frame, 2).rows, delete_lesion(delete_lesion(frame, 2), 1).rows
    assert (other.corrected, other.note) == (None, "an outline beside it was deleted")
    assert (row.nodule, row.corrected, frame.is_corrected) == (0, "deleted", False)
    assert delete_lesion(frame, 3) is frame


def test_a_ring_that_nearly_closes_is_filled_and_an_arc_is_not(frame):
    def paint(radians):
        angles = np.linspace(0, radians, 60)
        arc = [(round(60 + 40 * np.cos(a)), round(140 + 40 * np.sin(a))) for a in angles]
        return apply_brush(frame, arc, 2, erases=False).mask[140, 60]

    assert paint(5.7) and not paint(4.5)


def test_the_eraser_leaves_holes_and_no_crumbs(frame):
    holed = apply_brush(frame, [(60, 60)], 4, erases=True)
    assert not apply_brush(holed, [(75, 60), (90, 60)], 2, erases=False).mask[60, 60]
    assert apply_brush(holed, [(60, 60)], 5, erases=False).mask[60, 60]
    clipped = apply_brush(frame, [(45, 40), (45, 80)], 2, erases=True)
    assert frame.mask[60, 41] and not clipped.mask[60, 41] and len(clipped.found) == 2


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_rows_are_the_masks_parts_and_survive_the_browser(frame, model, seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        points = list(map(tuple, rng.integers(-20, 250, (rng.integers(1, 5), 2)).tolist()))
        left, top = rng.integers(0, 150, 2).tolist()
        match rng.integers(4):
            case 0:
                (frame,) = add_box(
                    [frame], [TWO], 1, Box(left, top, left + 45, top + 40), None, model
                )
            case 1 if frame.found:
                frame = delete_lesion(frame, 1 + rng.integers(len(frame.found)))
            case tool:
                frame = apply_brush(frame, points, int(rng.integers(1, 15)), erases=tool == 2)
        (frame,) = number_corrected([frame])
        stats = cv2.connectedComponentsWithStats(frame.mask.view(np.uint8))[2]
        assert [row.area_px for row in frame.nodules] == sorted(stats[1:, -1], reverse=True)
        state = FrameState.model_validate_json(FrameState.of(frame).model_dump_json())
        np.testing.assert_array_equal(state.restore("", None, "unchecked").mask, frame.mask)


def test_two_planes_give_the_ellipsoids_volume():
    def plane(across, down, spacing):
        mask = ellipse((200, 240), (120.3, 100.4), (across / 2, down / 2), spacing=(spacing,) * 2)
        return thyroseg.predict(scan_of(mask), DARK_IS_NODULE, spacing).nodules[0]

    volume = thyroseg.volume(plane(14, 10, 0.1), plane(22, 9, 0.15))
    assert (volume.width_mm, volume.depth_mm, volume.length_mm) == pytest.approx(
        (14, 10, 22), abs=0.16
    )
    assert volume.volume_ml == pytest.approx(4 / 3 * math.pi * 0.7 * 0.5 * 1.1, rel=0.02)
    with pytest.raises(thyroseg.UserError, match="millimetres in both planes"):
        thyroseg.volume(plane(14, 10, 0.1), thyroseg.predict(simple_scan(), DARK_IS_NODULE).rows[0])


def test_a_drawn_box_moves_each_side_by_up_to_a_tenth_and_a_window_is_black_outside():
    rng, box = np.random.default_rng(0), Box(100, 50, 300, 150)
    moves = np.array([jitter_box(box, rng) for _ in range(500)]) - box
    assert np.abs(moves).max(0).tolist() == [20, 10, 20, 10]
    np.testing.assert_array_equal(
        cut_out(TWO, Box(-5, 190, 30, 210)), np.pad(TWO, 20)[210:230, 15:50]
    )


def test_a_drawn_outline_joins_the_lesion_beside_it_and_a_deletion_leaves_no_gap():
    here, there = (60, 60), (180, 140)
    loop = drifting([[there], [there], [here], [here], [], [here]])
    frames = list(thyroseg.predict(loop, DARK_IS_NODULE).frames)
    frames[:2] = (delete_lesion(frame, 1) for frame in frames[:2])
    for place in (here, there):
        frames[4] = apply_brush(frames[4], [place], 15, erases=False)
    lesions = summarise_lesions(row for frame in number_corrected(frames) for row in frame.rows)
    assert [(each.number, each.frames) for each in lesions] == [(1, (3, 4, 5, 6)), (2, (5,))]
