"""`predict` into a folder that already holds something."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.builders import (
    DARK_IS_NODULE,
    dicom,
    dicom_bytes,
    ellipse,
    encoded,
    scan_of,
    simple_scan,
    thyroseg,
    write_files,
)
from thyroseg import load_model
from thyroseg.outputs import batch
from thyroseg.outputs.batch import predict_files
from thyroseg.outputs.file_outputs import Request

SCAN, SMALLER = encoded(simple_scan(30)), encoded(simple_scan(20))


def widths_by_mask(work):
    """Each row's mask is there, and shows that row's nodule."""
    masks = work.masks()
    widths = {row["mask"].removeprefix("masks/"): int(row["width_px"]) for row in work.rows()}
    assert len(widths) == len(work.rows())
    assert widths == {name: mask.any(0).sum() for name, mask in masks.items()}
    return {name: round(width, -1) for name, width in widths.items()}


def test_another_scan_of_the_same_name_is_added(work):
    work.put({"one/a.png": SCAN, "two/A.png": SMALLER, "three/a.png": SMALLER, "two/b.png": SCAN})
    for folder in ("one", "two", "three", "one", "three"):
        assert work.predict(work.scans / folder).exit_code == 0
    assert widths_by_mask(work) == {"a.png": 60, "A_png.png": 40, "b.png": 60, "a_png_2.png": 40}
    assert len({row["file"] for row in work.rows()}) == 4


def test_a_path_that_now_holds_another_scan_keeps_its_first_result(work):
    for content in (SCAN, SMALLER, SMALLER[:300]):
        work.put({"IM0001": content})
        work.predict()
    assert widths_by_mask(work) == {"IM0001.png": 60, "IM0001_file.png": 40}


@pytest.mark.parametrize("order", [1, -1])
def test_a_loops_frames_and_a_still_never_share_a_name(work, order):
    loop = dicom_bytes(dicom(np.stack([simple_scan(30)] * 2)))
    work.put({"a.dcm": loop, "a_frame0001.png": SMALLER})
    for name in ("a.dcm", "a_frame0001.png")[::order]:
        work.predict(work.scans / name)
    assert sorted(widths_by_mask(work).values()) == [40, 60, 60]


def test_the_same_scan_replaces_its_own_result_however_it_is_reached(work, tmp_path):
    work.put({"sub/a.png": SCAN})
    work.predict()
    moved = shutil.copytree(work.scans, tmp_path / "moved")
    work.predict(moved, "--spacing", "0.2")
    (work.out / "masks/sub/a.png").unlink()
    work.predict(moved / "sub/a.png", "--spacing", "0.1")
    assert widths_by_mask(work) == {"sub/a.png": 60} and work.rows()[0]["spacing_x_mm"] == "0.1"


def test_a_corrected_mask_and_an_edited_table_are_kept(work):
    work.put({"a.png": SCAN, "b.png": SMALLER})
    work.predict()
    corrected, notes = encoded(np.eye(200, 240, dtype=bool)), b"my,notes\n"
    (work.out / "masks/a.png").write_bytes(corrected)
    (work.out / "masks/c.png").write_bytes(corrected)
    (work.out / "nodules.csv").write_bytes(notes)
    work.put({"c.png": SCAN})
    result = work.predict(work.scans, "--spacing", "0.1")
    assert result.exit_code == 0 and "has been edited" in result.stdout
    assert {(work.out / f"masks/{name}.png").read_bytes() for name in "ac"} == {corrected}
    assert (work.out / "nodules.edited-1.csv").read_bytes() == notes
    assert [(row["mask"], row["spacing_x_mm"]) for row in work.rows()] == [
        *(("masks/a.png", ""), ("masks/b.png", "0.1"), ("masks/c_png.png", "0.1"))
    ]


def test_a_mistyped_path_removes_nothing(work):
    work.put({"a.png": SCAN, "b.png": SMALLER})
    work.predict()
    assert work.predict(work.scans / "typo/a.png", work.scans / "b.png").exit_code == 1
    assert widths_by_mask(work) == {"a.png": 60, "b.png": 40}


def test_a_folder_from_before_the_journal_loses_nothing(work):
    old = {"masks/a.png": b"a mask", "nodules.csv": b"rows", ".thyroseg-predictions": b""}
    work.put({"a.png": SCAN} | {f"out/{name}": content for name, content in old.items()})
    work.out = work.scans / "out"
    assert work.predict().exit_code == 0
    kept = [(work.out / name).read_bytes() for name in ("masks/a.png", "nodules.edited-1.csv")]
    assert kept == [b"a mask", b"rows"] and work.rows()[0]["mask"] == "masks/a_png.png"


def test_a_stopped_run_keeps_the_rows_of_what_it_finished(work, monkeypatch):
    def stopped(outcomes, *_):
        yield next(outcomes)
        raise KeyboardInterrupt

    work.put({f"{number:02d}.png": SCAN for number in range(40)})
    with monkeypatch.context() as patch:
        patch.setattr(batch, "tracked", stopped)
        assert work.predict().exit_code != 0
    assert 0 < len(widths_by_mask(work)) < 40
    work.predict()
    assert list(widths_by_mask(work)) == [f"{number:02d}.png" for number in range(40)]


def test_runs_at_once_take_turns(work):
    work.put({f"{radius}/a.png": encoded(simple_scan(radius)) for radius in (10, 20, 30, 40)})
    bundle = load_model(DARK_IS_NODULE)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda path: predict_files([path], work.out, Request(bundle)), work.scans.iterdir()
            )
        )
    assert sorted(widths_by_mask(work).values()) == [20, 40, 60, 80]


def test_another_folders_outputs_are_not_taken_for_scans(work, tmp_path):
    work.put({"a.png": SCAN})
    for out in (work.scans / "monday", tmp_path / "tuesday"):
        work.out = out
        assert "done: 1, failed: 0;" in work.predict().stdout
    assert work.predict(work.scans / "monday/overlays/a.jpg").exit_code == 1


@pytest.mark.parametrize("out", [".", "deep/my results"])
@pytest.mark.parametrize("rules", [None, "*.log"])
def test_git_ignores_the_outputs_and_nothing_else(work, tmp_path, out, rules):
    def unignored():
        command = ["git", "ls-files", "--others", "--exclude-standard", "-z"]
        return subprocess.check_output(command, cwd=tmp_path / "repo")

    work.put({"a.png": SCAN})
    work.out = tmp_path / "repo" / out
    work.out.mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", tmp_path / "repo"], check=True)
    for name in ("analysis.py", "old.log", *([".gitignore"] if rules else [])):
        (work.out / name).write_text(rules or "")
    before = unignored()
    work.predict()
    (work.out / "nodules.csv").write_text("edited")
    work.predict()
    assert unignored() == before and b"analysis.py" in before


def test_the_users_own_masks_are_not_replaced(work):
    work.put({"images/a.png": SCAN, "masks/a.png": b"their labels"})
    work.out = work.scans
    result = work.predict(work.scans / "images")
    assert result.exit_code == 1 and "not written by thyroseg" in result.stderr
    assert (work.scans / "masks/a.png").read_bytes() == b"their labels"


def test_outputs_beside_the_inputs_are_neither_read_nor_taken_as_inputs(work):
    work.put({"a.png": SCAN})
    work.out = work.scans
    assert [work.predict().exit_code for _ in range(2)] == [0, 0]
    assert list(work.masks()) == ["a.png"] and (work.scans / "a.png").read_bytes() == SCAN
    result = work.predict(work.out / "masks")
    assert result.exit_code == 1 and "among the outputs" in result.stderr


def test_no_input_leaves_the_last_results_alone(work):
    work.put({"a.png": SCAN, "nothing/.DS_Store": b""})
    work.predict()
    for name in ("nothing", "absent"):
        assert work.predict(work.scans / name).exit_code == 1
    assert len(work.rows()) == 1


def test_score_takes_a_models_odd_mask_as_it_is_and_reads_a_corrected_one(work, tmp_path):
    nodule = ellipse((200, 240), (100, 90), (30, 21))
    work.put({"all.png": encoded(scan_of(np.ones_like(nodule))), "fixed.png": SCAN})
    work.predict()
    (work.out / "masks/fixed.png").write_bytes(
        encoded(nodule[..., None] * np.uint8([0, 0, 0, 255]))
    )
    truth = write_files(tmp_path / "truth", {"all.png": nodule, "fixed.png": nodule})
    scores = json.loads(thyroseg("score", work.out / "masks", truth, "--json").stdout)
    assert (scores["recall"], scores["precision"]) == pytest.approx(
        (1, (1 + nodule.mean()) / 2), abs=1e-4
    )
