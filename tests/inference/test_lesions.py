import csv
import json

import cv2
import numpy as np
import pytest

import thyroseg
from benchmarks.sweeps import score_sweep
from tests.builders import (
    DARK_IS_NODULE,
    drifting,
    ellipse,
    encoded,
    simple_scan,
    video_bytes,
)
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.data.anatomy import make_phantom
from thyroseg.inference.looks import MOST_FRAMES
from thyroseg.inference.tracking import LONGEST_GAP

HERE, THERE = (60, 60), (180, 140)


@pytest.fixture(scope="module")
def model():
    return thyroseg.load_model(DARK_IS_NODULE)


def lesions(model, places):
    return [lesion.frames for lesion in thyroseg.predict(drifting(places), model).lesions]


def test_a_clip_of_one_nodule_is_one_lesion_measured_at_its_third_quartile(work):
    radii = [*range(20, 31), *range(29, 20, -1)]
    loop = [drifting([[(60 + 5 * n, 90)]], radius=r)[0] for n, r in enumerate(radii)]
    work.put({"sweep.MP4": video_bytes(loop, crf="10"), "still.png": encoded(simple_scan())})
    result = work.predict(work.scans, "--spacing", "0.1")
    assert result.exit_code == 0 and "nodules: 2;" in result.stdout
    _, *rows = work.rows()
    assert [(row["frame"], row["lesion"]) for row in rows] == [(str(n + 1), "1") for n in range(20)]
    centres = [float(row[key]) for row in rows for key in ("centre_x_px", "centre_y_px")]
    assert centres == pytest.approx([v for n in range(20) for v in (60 + 5 * n, 90)], abs=0.5)
    with (work.out / "lesions.csv").open(encoding="utf-8-sig") as file:
        still, lesion = csv.DictReader(file)
    own = [lesion[key] for key in ("first_frame", "last_frame", "frames_seen", "largest_frame")]
    assert own == ["1", "20", "20", "11"] and still["frames_seen"] == "1"
    measured = rows[int(lesion["measured_frame"]) - 1]
    assert all(lesion[key] == measured[key] for key in lesion.keys() & measured.keys())
    low, third_quartile = np.percentile(radii, [25, 75])
    assert float(lesion["max_diameter_mm"]) == pytest.approx(0.2 * third_quartile, abs=0.15)
    assert float(lesion["diameter_spread"]) == pytest.approx(1 - low / third_quartile, abs=0.02)
    assert still["diameter_spread"] == "" and len(work.masks()) == 21


@pytest.mark.parametrize(("gap", "count"), [(1, 1), (10, 1), (LONGEST_GAP * MOST_FRAMES + 2, 2)])
def test_only_a_short_gap_is_bridged_and_it_gets_no_outline(model, gap, count):
    found = lesions(model, [[HERE]] * 2 + [[]] * gap + [[HERE]] * 2)
    assert len(found) == count and sum(found, ()) == (1, 2, gap + 3, gap + 4)


@pytest.mark.parametrize("frame", [0, 3, 6])
def test_a_flicker_leaves_no_row_and_no_mask(model, frame):
    places = [[HERE, THERE] if number == frame else [HERE] for number in range(7)]
    result = thyroseg.predict(drifting(places), model)
    assert [row.lesion for row in result.rows] == [1] * 7
    assert not result.frames[frame].mask[THERE[::-1]]


def test_a_nodule_that_comes_again_after_a_gap_was_no_flicker(model):
    assert lesions(model, [[], [], [HERE], *[[]] * 10, [HERE], [], []]) == [(3, 14)]


@pytest.mark.parametrize("is_moved", [False, True])
def test_each_scan_of_a_stack_is_as_it_is_alone_and_has_its_own_lesions(is_moved):
    model, scans = thyroseg.load_model("fast"), []
    for seed in range(8):
        left = 20 + 130 * (seed % 3) * is_moved
        scans.append(np.pad(make_phantom(seed, (240, 300)).image, ((30, 30), (left, 300 - left))))
    alone = [thyroseg.predict(scan, model).frames[0].mask for scan in scans]
    stack = thyroseg.predict(np.stack(scans), model)
    np.testing.assert_array_equal([frame.mask for frame in stack.frames], alone)
    assert len(stack.lesions) == len(stack.nodules) >= 8


@pytest.mark.parametrize("joined", [0, 7, 15])
def test_two_nodules_that_touch_once_are_two_lesions_of_their_own_size(model, joined):
    loop = drifting([[(70, 90), (125, 90)]] * 16)
    loop[joined][ellipse(loop[0].shape, (97, 90), (48, 15))] = 34
    found = thyroseg.predict(loop, model).lesions
    assert [lesion.measured.max_diameter_px for lesion in found] == pytest.approx([41, 41], abs=1.5)


def sweep(count):
    """The tissue changes throughout, and a sphere of 60 pixels passes in the middle."""
    rng = np.random.default_rng(0)
    planes = [cv2.resize(each, (240, 200)) for each in rng.uniform(130, 230, (7, 25, 30))]
    for time in np.linspace(0, 5.999, count):
        tissue = planes[int(time)] * (1 - time % 1) + planes[int(time) + 1] * (time % 1)
        radius = 30 * np.sqrt(max(1 - ((time - 3) / 2) ** 2, 1e-6))
        nodule = ellipse(tissue.shape, (100 + 8 * time, 90), (radius, radius))
        yield (np.where(nodule, 34, tissue) + rng.integers(-12, 13, tissue.shape)).astype(np.uint8)


def test_the_frame_rate_changes_neither_the_lesion_nor_much_of_the_networks_work(model):
    looks = []
    for count in (30, 60, 180):
        result = thyroseg.predict(np.stack(list(sweep(count))), model)
        (lesion,) = result.lesions
        assert lesion.measured.max_diameter_px == pytest.approx(59, abs=2)
        assert not lesion.measured.interpolated
        assert len(lesion.frames) / count == pytest.approx(2 / 3, abs=0.08)
        looks.append(sum(not frame.rows[0].interpolated for frame in result.frames))
    assert looks[-1] < 2.5 * looks[0]  # For six times the frames.


def on_a_screen(scan):
    return in_scanner_frame(scan, np.random.default_rng(3))


@pytest.mark.parametrize("share", [0.7, 1, 1.6])
@pytest.mark.parametrize("paper", [90, 200, 255])
@pytest.mark.parametrize("start", [0, 5])
def test_a_form_in_a_clip_is_no_scan_and_is_not_shown(work, start, paper, share):
    loop = np.stack([on_a_screen(scan)[0] for scan in drifting([[(120, 100)]] * 12)])
    x, y = map(int, on_a_screen(simple_scan())[1].centre)
    across, down = int(120 * share), int(100 * share)
    for frame in loop[start : start + 3]:
        frame[max(y - down, 0) : y + down, x - across : x + across] = paper
        for line, text in enumerate(("TEST, PATTERN", "MRN 4471 9920")):
            cv2.putText(frame, text, (x - 75, y + 30 * line), 0, 0.6, 0 if paper > 128 else 255, 2)
    work.put({"clip.mp4": video_bytes(loop[:, : loop.shape[1] // 2 * 2, : loop.shape[2] // 2 * 2])})
    work.predict()
    forms = [int(row["frame"]) for row in work.rows() if row["note"] == "no scan found"]
    assert forms == [start + 1, start + 2, start + 3] and len(work.masks()) == 12
    for number in forms:
        assert not cv2.imread(work.out / f"overlays/clip_frame{number:04d}.jpg").any()


@pytest.mark.parametrize("change", ["deeper", "dual"])
def test_a_change_of_depth_or_layout_gets_its_own_area_and_lesions(model, change):
    loop = np.zeros((16, 260, 560), np.uint8)
    for number, scan in enumerate(drifting([[(120, 100)]] * 16)):
        if number < 11 or change == "dual":
            loop[number, 30:230, 20:260] = scan
        if number >= 11 and change == "dual":
            loop[number, 30:230, 290:530] = scan[::-1]
        elif number >= 11:
            loop[number, 30:230, 50:230] = cv2.resize(np.vstack([scan, scan[:66]]), (180, 200))
    result = thyroseg.predict(loop, model)
    for frame in (result.frames[0], result.frames[10], result.frames[11], result.frames[-1]):
        alone = thyroseg.predict(frame.grey, model).frames[0]
        np.testing.assert_allclose(
            [p.box for p in frame.panes], [p.box for p in alone.panes], atol=2
        )
    later = [tuple(range(12, 17))] * (2 if change == "dual" else 1)
    assert [lesion.frames for lesion in result.lesions] == [tuple(range(1, 12)), *later]


@pytest.mark.slow
def test_real_sweeps_meet_the_targets(sweeps):
    model = thyroseg.load_model()
    scores = [score_sweep(clip, model) for clip in sorted(sweeps.glob("*.mp4"))]
    dices, errors, _, counts, _ = zip(*scores, strict=True)
    assert np.mean(dices) >= 0.63 and np.mean(counts) <= 2.4
    assert np.abs(errors).mean() <= 0.2 and abs(np.median(errors)) <= 0.05


def test_two_nodules_keep_their_numbers_though_they_merge_and_part(model):
    apart = [60, 55, 50, 45, 35, 35, 45, 50, 55]
    result = thyroseg.predict(drifting([[(80, 90), (80 + gap, 90)] for gap in apart]), model)
    assert [len(frame.nodules) for frame in result.frames] == [2, 2, 2, 2, 1, 1, 2, 2, 2]
    first, last = (
        [row.lesion for row in sorted(frame.nodules, key=lambda row: row.centre_x_px)]
        for frame in (result.frames[0], result.frames[-1])
    )
    assert len(result.lesions) == 2 and first == last


@pytest.mark.parametrize("seed", range(5))
def test_lesions_are_the_nodules_that_were_drawn_whatever_frames_miss_them(model, seed):
    rng = np.random.default_rng(seed)
    starts = np.array([(45, 45), (120, 100), (190, 160)])
    paths = starts + rng.uniform(-1.5, 1.5, (16, 3, 2)).cumsum(0)
    shown = rng.random((16, 3)) < 0.7
    found = lesions(model, [list(at[seen]) for at, seen in zip(paths, shown, strict=True)])
    assert sorted(found) == sorted(tuple(np.flatnonzero(each) + 1) for each in shown.T)


def test_rows_from_before_lesions_are_kept_under_the_wider_header(work):
    work.put({"a.png": encoded(simple_scan())})
    work.predict()
    width = work.rows()[0]["width_px"]
    journal = work.out / ".thyroseg-predictions"
    entry = json.loads(journal.read_text().splitlines()[1])
    old = {key: entry[key] for key in ("stem", "name", "place", "aliases", "content", "pictures")}
    old["lines"] = ",".join(entry["lines"].split(",")[:20]) + "\r\n"
    journal.write_text(journal.read_text() + "\n" + json.dumps(old))
    work.put({"more/b.png": encoded(simple_scan(20))})
    work.predict(work.scans / "more")
    first, second = work.rows()
    assert (first["width_px"], first["lesion"], first["review"]) == (width, "", "")
    assert second["lesion"] == "1"
