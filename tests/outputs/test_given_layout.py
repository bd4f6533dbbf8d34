"""A user overrules the scan area and the panes."""

import numpy as np
import pytest
import SimpleITK

import thyroseg
from tests.builders import DARK_IS_NODULE, drifting, encoded, phantom
from thyroseg.data.anatomy import make_phantom

# Two nodules in one picture, without a seam between them.
(WIDE,) = drifting([[(100, 100), (380, 100)]], (200, 480))
LEFT, RIGHT = (0, 0, 240, 200), (240, 0, 480, 200)


def found(source, **layout):
    rows = thyroseg.predict(source, DARK_IS_NODULE, **layout).nodules
    return sorted((row.pane, round(row.centre_x_px)) for row in rows)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ({}, [(1, 100), (1, 380)]),
        ({"area": "whole"}, [(1, 100), (1, 380)]),
        ({"area": RIGHT}, [(1, 380)]),
        ({"area": [LEFT, RIGHT]}, [(1, 100), (2, 380)]),
        ({"panes": 2}, [(1, 100), (2, 380)]),
        ({"area": "whole", "panes": 2}, [(1, 100), (2, 380)]),
    ],
)
def test_python_takes_an_area_or_a_number_of_panes(layout, expected):
    assert found(WIDE, **layout) == expected
    frames = thyroseg.predict_frames(np.stack([WIDE] * 3), DARK_IS_NODULE, **layout)
    assert [len(frame.nodules) for frame in frames] == [len(expected)] * 3


def test_one_pane_joins_what_was_taken_for_two():
    dual = np.hstack([np.pad(make_phantom(seed, (240, 300)).image, 10) for seed in (0, 1)])
    counts = [
        len(thyroseg.predict(dual, DARK_IS_NODULE, panes=n).frames[0].panes) for n in (None, 1)
    ]
    assert counts == [2, 1]


def test_a_files_own_area_goes_before_the_runs_and_reaches_its_formats(work):
    work.put({name: encoded(WIDE) for name in ("a.png", "sub/b=1.png", "c.png")})
    options = ["--area=0,0,240,200", "--area=sub/b=1.png=240,0,480,200"]
    result = work.predict(work.scans, *options, f"--panes={work.scans}/c.png=2", "--format=nrrd")
    assert result.exit_code == 0
    assert [(r["file"], r["pane"], round(float(r["centre_x_px"]))) for r in work.rows()] == [
        *(("a.png", "1", 100), ("c.png", "1", 100), ("c.png", "2", 380), ("sub/b=1.png", "1", 380))
    ]
    (scan,) = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(work.out / "nrrd/a.scan.nrrd"))
    assert not scan[:, 240:].any() and (scan[:, :240] == WIDE[:, :240]).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--area=1,2,3"], "left, top, right and bottom"),
        (["--area=0,0,20,200"], "span 64 pixels"),
        (["--area=0,0,100,90", "--area=50,0,128,90"], "overlap"),
        (["--area=0,0,500,90"], "overruns its 128 x 96 pixels"),
        (["--area=typo.png=0,0,100,90"], "not among the scans"),
        (["--panes=3"], "1 or 2"),
        (["--panes=1", "--panes=2"], "twice"),
    ],
)
def test_a_layout_that_cannot_be_meant_is_refused(work, options, cause):
    work.put({"a.png": encoded(phantom(0).image)})
    result = work.predict(work.scans, *options)
    assert result.exit_code == 1 and cause in result.stderr and not work.masks()
