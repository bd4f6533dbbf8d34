import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from tests.builders import FIXTURES, darker_than, ellipse, phantom, scan_of, settings_with, thyroseg
from thyroseg import UserError, load_model, predict
from thyroseg.bundle.archive import read_bundle
from thyroseg.scan_area.sketch import BYTES

CORE, RIM = (ellipse((256, 256), (128, 120), (r, 0.7 * r)) for r in (40, 60))
# One member takes the grey rim for nodule, and the others do not.
CLEAR, UNCLEAR = scan_of(CORE), np.where(RIM & ~CORE, scan_of(CORE) - 60, scan_of(CORE))


@pytest.fixture
def members(tmp_path):
    scans = [phantom(seed).image for seed in range(3)]
    return [
        darker_than(level, tmp_path / f"{level}.thyroseg", size, scans[:count])
        for level, size, count in ((70, 256, 1), (80, 256, 2), (140, 128, 3))
    ]


def test_its_map_is_its_members_mean_and_a_row_says_where_they_disagree(members, tmp_path):
    out = tmp_path / "all.thyroseg"
    assert thyroseg("ensemble", *members, "--out", out).exit_code == 0
    for scan, dices, review in ((CLEAR, [1] * 3, False), (UNCLEAR, [1, 0.615, 0.615], True)):
        (frame,) = predict(scan, out).frames
        mean = np.mean([predict(scan, each).frames[0].probability for each in members], 0)
        assert np.abs(frame.probability - mean).mean() < 1e-4
        (row,) = frame.rows
        assert row.agreement == pytest.approx(np.mean(dices), abs=0.02)
        assert bool(row.review) == review and row.model.startswith("all@")
    assert predict(scan_of(np.zeros_like(CORE)), out).rows[0].agreement == 1
    assert predict(CLEAR, members[0]).rows[0].agreement is None
    assert len(read_bundle(out).trained_on) == 3 * BYTES


def test_an_ensemble_may_join_another_but_is_no_start(members, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thyroseg("ensemble", *members[:2], "--out", "two")
    assert "3 members" in thyroseg("ensemble", "two", members[2], "--out", "bundles/three").stdout
    with pytest.raises(UserError, match="is an ensemble"):
        settings_with({"train.teachers": ["bundles/three"]})


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["fast"], "two or more"),
        (["fast", "fast"], "each of them once"),
        (["fast", "boxed"], "box"),
    ],
)
def test_what_makes_no_ensemble_is_refused(tmp_path, names, cause):
    result = thyroseg("ensemble", *names, "--out", tmp_path / "a")
    assert result.exit_code == 1 and cause in result.stderr and not list(tmp_path.iterdir())


def test_folds_that_kept_their_starting_model_each_have_a_vote(members, tmp_path):
    start = read_bundle(members[0])
    other_fold = start.description.model_copy(update={"training_data": {"fold": 1}})
    replace(start, description=other_fold).write(twin := tmp_path / "twin.thyroseg")
    out = tmp_path / "all.thyroseg"
    refused = thyroseg("ensemble", members[0], twin, "--out", out)
    assert refused.exit_code == 1 and "same weights" in refused.stderr
    assert "3 members" in thyroseg("ensemble", members[0], twin, members[2], "--out", out).stdout
    first, last, joined = (predict(UNCLEAR, each).frames[0] for each in (twin, members[2], out))
    assert np.abs(joined.probability - (2 * first.probability + last.probability) / 3).mean() < 1e-4


def test_no_file_is_replaced(members):
    before = members[0].read_bytes()
    assert "exists" in thyroseg("ensemble", *members, "--out", members[0]).stderr
    assert members[0].read_bytes() == before


def test_a_version_2_bundle_opens_whole():
    file = FIXTURES / "bundle_v2.thyroseg"
    bundle, archive = read_bundle(file), zipfile.ZipFile(file)
    for folder, part in zip(("", "member_1/", "member_2/"), (bundle, *bundle.members), strict=True):
        stored = json.loads(archive.read(f"{folder}bundle.json"))
        assert part.description.model_dump(mode="json") == stored
    expected = np.mean([expit(40 * (level - UNCLEAR / 1.0) / 255) for level in (70, 140)], 0)
    probability = predict(UNCLEAR, load_model(file)).frames[0].probability
    assert np.abs(probability - expected).mean() < 0.002 and len(bundle.trained_on) == BYTES
