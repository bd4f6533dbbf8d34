import csv
import json

import numpy as np
import pytest

import thyroseg
from tests.builders import DARK_IS_NODULE, drifting, encoded, phantom, simple_scan, video_bytes
from thyroseg.inference.tracking import LONGEST_GAP

HERE, THERE = (60, 60), (180, 140)


@pytest.fixture(scope="module")
def model():
    return thyroseg.load_model(DARK_IS_NODULE)


def lesions(model, places):
    return [lesion.frames for lesion in thyroseg.predict(drifting(places), model).lesions]


def test_a_clip_of_one_nodule_is_one_lesion_measured_where_it_is_largest(work):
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
    assert all(lesion[key] == rows[10][key] for key in lesion.keys() & rows[10].keys())
    assert float(lesion["max_diameter_mm"]) == pytest.approx(6, abs=0.15)
    assert lesion["mask"] == "masks/sweep_frame0011.png" and len(work.masks()) == 21


@pytest.mark.parametrize(("gap", "count"), [(1, 1), (LONGEST_GAP, 1), (LONGEST_GAP + 1, 2)])
def test_only_a_short_gap_is_bridged(model, gap, count):
    assert len(lesions(model, [[HERE]] * 2 + [[]] * gap + [[HERE]] * 2)) == count


@pytest.mark.parametrize("frame", [0, 3, 6])
def test_a_flicker_leaves_no_row_and_no_mask(model, frame):
    places = [[HERE, THERE] if number == frame else [HERE] for number in range(7)]
    result = thyroseg.predict(drifting(places), model)
    assert [row.lesion for row in result.rows] == [1] * 7
    assert not result.frames[frame].mask[THERE[::-1]]


def test_a_nodule_that_comes_again_after_a_gap_was_no_flicker(model):
    assert lesions(model, [[], [], [HERE], *[[]] * LONGEST_GAP, [HERE], [], []]) == [(3, 14)]


def test_a_stack_of_unrelated_scans_loses_no_nodule():
    model, scans = thyroseg.load_model("fast"), [phantom(seed).image for seed in range(12)]
    alone = [len(thyroseg.predict(scan, model).nodules) for scan in scans]
    stacked = [len(frame.nodules) for frame in thyroseg.predict(np.stack(scans), model).frames]
    assert sum(alone) >= 8 and [min(n, 1) for n in stacked] == [min(n, 1) for n in alone]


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
