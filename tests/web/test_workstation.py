"""A folder under review, through the server's routes."""

import json
import shutil
import time
from contextlib import contextmanager, suppress

import numpy as np
import pydicom
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from tests.builders import (
    DARK_IS_NODULE,
    audited_with_masks,
    dicom_bytes,
    drifting,
    left_out,
    phantom,
    simple_scan,
    table_of,
    thyroseg,
    write_files,
)
from tests.synthetic.label_files import dicom_of
from tests.web.browser import read_rows
from thyroseg import UserError, load_model
from thyroseg.web.edits import Models
from thyroseg.web.server import create_app
from thyroseg.web.workstation import open_workstation

ACCEPT = {"tool": "decide", "decision": "accepted"}
STROKE = {"tool": "brush", "frame": 1, "points": [[100, 90], [170, 90]], "radius": 4}


@pytest.fixture(scope="module")
def models():
    return Models(load_model(DARK_IS_NODULE), load_model("boxed"))


class Tab:
    def __init__(self, client):
        self.client = client

    def list(self):
        return self.client.get("/page/files").json()["files"]

    def view(self, number):
        while not (view := self.client.get(f"/page/files/{number}").json()):
            assert self.list()[str(number)]["status"] != "failed"
        return view

    def send(self, number, edit, revision=None):
        revision = self.view(number)["review"]["revision"] if revision is None else revision
        change = {"revision": revision, "edit": edit}
        return self.client.post(f"/page/files/{number}/change", json=change)

    def change(self, number, edit):
        response = self.send(number, edit)
        assert response.status_code == 200, response.text
        return response.json()

    def wait_for_all(self):
        while any(
            e["is_a_scan"] and e["status"] in ("waiting", "working") for e in self.list().values()
        ):
            time.sleep(0.02)


@pytest.fixture
def reviewing(tmp_path, models):
    @contextmanager
    def start(files=None, formats=(), folder="scans"):
        scans = write_files(tmp_path / folder, files or {})
        with open_workstation(scans, tmp_path / "out", models, formats) as workstation:
            app = create_app(*models, workstation=workstation)
            headers = {"authorization": f"token {app.state.token}"}
            with TestClient(app, base_url="http://localhost:8000", headers=headers) as client:
                yield Tab(client)

    return start


def read_mask(path):
    return np.asarray(Image.open(path)) > 0


def test_nothing_is_answered_without_the_token(reviewing):
    with reviewing({"a.png": simple_scan()}) as tab:
        client, token = tab.client, tab.client.headers.pop("authorization").split()[1]
        for path in ("/", "/page.js", "/page/files", "/page/files/0/frames/1", "/?token=é"):
            assert client.get(path).status_code == 403
        assert client.post("/api/predict").status_code == 403
        assert client.get(f"/?token={token}").status_code == 200
        assert client.get("/page/files/0/frames/1").status_code == 200
        other_port = {"origin": "http://localhost:9000"}
        assert client.post("/page/files/0/cancel", headers=other_port).status_code == 403
        assert client.get("/page/files/-1").status_code == 404


def test_the_results_are_those_of_predict_and_the_folder_is_only_read(reviewing, tmp_path):
    files = {"a.png": simple_scan(), "sub/é.dcm": dicom_bytes(dicom_of(drifting([[(60, 60)]] * 2)))}
    with reviewing(files | {"notes.txt": "text"}) as tab:
        tab.wait_for_all()
    scans = tmp_path / "scans"
    assert sum(path.is_file() for path in scans.rglob("*")) == 3
    thyroseg("predict", scans, "--out", tmp_path / "plain", "--model", DARK_IS_NODULE)
    for name in ("nodules.csv", "lesions.csv", "masks/sub/é_frame0002.png", "overlays/a.jpg"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()


def test_a_link_out_of_the_folder_is_not_served_and_a_failure_has_a_row(reviewing, tmp_path):
    write_files(tmp_path, {"elsewhere/secret.png": simple_scan(), "scans/bad.png": b"text"})
    (tmp_path / "scans/link").symlink_to(tmp_path / "elsewhere")
    with reviewing() as tab:
        tab.wait_for_all()
        assert "leads out of the folder" in tab.client.get("/page/files/1/frames/1").text
    rows = read_rows(tmp_path / "out/nodules.csv")
    assert [(e["file"], e["status"]) for e in rows] == [
        ("bad.png", "failed"),
        ("link/secret.png", "failed"),
    ]
    with reviewing({"bad.png": simple_scan()}) as tab:
        tab.wait_for_all()
    assert [row["status"] for row in read_rows(tmp_path / "out/nodules.csv")] == [
        "unchecked",
        "failed",
    ]


def test_two_tabs_lose_nothing_and_accept_nothing_unseen(reviewing, tmp_path):
    with reviewing({"a.png": simple_scan()}) as tab:
        first = tab.view(0)["review"]
        tab.change(0, STROKE)
        other = tab.send(0, STROKE | {"points": [[100, 90], [100, 150]]}, revision=0).json()
        assert other["was_stale"]
        for edit in (ACCEPT, {"tool": "restore", "review": first}, {"tool": "delete", "lesion": 1}):
            assert tab.send(0, edit, revision=1).status_code == 409
    mask = read_mask(tmp_path / "out/masks/a.png")
    assert mask[90, 168] and mask[148, 100]


def test_formats_and_tables_follow_each_change_and_predict_leaves_it_alone(reviewing, tmp_path):
    clip = dicom_bytes(dicom_of(drifting([[(100, 90)]] * 5)))
    with reviewing({"a.dcm": clip}, formats=["coco", "dicom-sr"]) as tab:
        tab.change(0, STROKE | {"tool": "eraser", "frame": 2, "points": [[85, 70], [85, 110]]})
    out, scans = tmp_path / "out", tmp_path / "scans"
    assert {row["status"] for row in read_rows(out / "lesions.csv")} == {"corrected"}
    assert (
        "Model-labelled" not in json.loads((out / "coco.json").read_text())["info"]["description"]
    )
    report = pydicom.dcmread(out / "dicom-sr/a.dcm")
    frames = {e.value for e in report.iterall() if e.keyword == "ReferencedFrameNumber"}
    assert 2 in frames and len(frames) == 2

    table, arguments = (out / "nodules.csv").read_bytes(), ("--out", out, "--model", "fast")
    assert "as it has been reviewed" in thyroseg("predict", scans, *arguments).stdout
    thyroseg("predict", scans, *arguments, "--format", "dicom-seg")
    planes = pydicom.dcmread(out / "dicom-seg/a.dcm").pixel_array
    assert (out / "nodules.csv").read_bytes() == table
    assert any((plane == read_mask(out / "masks/a_frame0002.png")).all() for plane in planes)


def test_the_tables_are_kept_in_step_while_the_server_runs(reviewing, tmp_path):
    def has(status):
        with suppress(FileNotFoundError):
            return [row["status"] for row in read_rows(tmp_path / "out/nodules.csv")] == [status]

    with reviewing({"a.png": simple_scan()}) as tab:
        for edit, status in ((ACCEPT, "accepted"), (STROKE, "corrected")):
            tab.change(0, edit)
            while not has(status):
                time.sleep(0.05)
    assert sorted(path.name for path in tmp_path.glob("out/*.csv")) == [
        "lesions.csv",
        "nodules.csv",
    ]


def test_a_review_outlives_its_deleted_table_and_masks(reviewing, tmp_path):
    with reviewing({"a.png": simple_scan()}) as tab:
        tab.change(0, STROKE)
    names = ("nodules.csv", "masks/a.png")
    before = [(tmp_path / "out" / name).read_bytes() for name in names]
    for name in names:
        (tmp_path / "out" / name).unlink()
    with reviewing(formats=["nrrd"]) as tab:
        tab.view(0)
    assert [(tmp_path / "out" / name).read_bytes() for name in names] == before
    assert (tmp_path / "out/nrrd/a.seg.nrrd").exists()


def test_a_mask_that_another_program_has_edited_is_not_replaced(reviewing, tmp_path):
    with reviewing({"a.png": simple_scan()}) as tab:
        tab.view(0)
        (mask := tmp_path / "out/masks/a.png").write_bytes(b"edited")
        assert "has been edited" in tab.send(0, STROKE, revision=0).text
    assert mask.read_bytes() == b"edited"


def test_a_spacing_for_all_spares_a_files_own_and_reaches_later_files(reviewing, tmp_path):
    with reviewing({"a.png": simple_scan(20), "b.png": simple_scan(30)}) as tab:
        tab.change(0, {"tool": "spacing", "text": "0.2"})
        assert tab.client.post("/page/spacing", json={"text": "0,1"}).json() == []
        tab.wait_for_all()
    with reviewing({"c.png": simple_scan(40)}) as tab:
        tab.wait_for_all()
    rows = read_rows(tmp_path / "out/nodules.csv")
    assert [row["spacing_x_mm"] for row in rows] == ["0.2", "0.1", "0.1"]


def test_a_redrawn_area_is_outlined_anew_and_can_be_undone(reviewing, tmp_path):
    with reviewing({"a.png": drifting([[(60, 60), (180, 140)]])[0]}) as tab:
        before = tab.change(0, ACCEPT)
        after = tab.change(0, {"tool": "area", "boxes": [[0, 0, 120, 200]]})
        assert (len(after["lesions"]), after["status"]) == (1, "unchecked")
        assert not read_mask(tmp_path / "out/masks/a.png")[140, 180]
        assert (
            tab.change(0, {"tool": "restore", "review": before["review"]})["status"] == "accepted"
        )
    assert read_mask(tmp_path / "out/masks/a.png")[140, 180]


def test_boxes_set_a_lesions_extent_and_one_delete_takes_another(reviewing):
    clip = drifting([[(60 + 3 * n, 60), (180, 140)] for n in range(7)])
    with reviewing({"a.dcm": dicom_bytes(dicom_of(clip))}) as tab:
        lesion = None
        for frame in (4, 2, 6):
            x = 57 + 3 * frame
            edit = {
                "tool": "box",
                "frame": frame,
                "box": [x - 21, 45, x + 21, 75],
                "lesion": lesion,
            }
            lesions = tab.change(0, edit)["lesions"]
            (lesion,) = (each["lesion"] for each in lesions if each["corrected"])
        (left,) = tab.change(0, {"tool": "delete", "lesion": 3 - lesion})["lesions"]
    assert (left["first_frame"], left["last_frame"], left["frames_seen"]) == (2, 6, 5)


def test_a_clip_can_be_cancelled_and_tried_again(reviewing, monkeypatch, models):
    slow = type(models.whole).map
    clip = dicom_bytes(dicom_of(np.stack([phantom(seed).image for seed in range(30)])))
    with monkeypatch.context() as patch:
        patch.setattr(type(models.whole), "map", lambda *given: time.sleep(0.1) or slow(*given))
        with reviewing({"a.dcm": clip}) as tab:
            assert tab.client.get("/page/files/0").json() is None
            tab.client.post("/page/files/0/cancel")
            tab.wait_for_all()
            assert tab.list()["0"]["error"] == "it was cancelled"
            patch.undo()
            tab.client.post("/page/files/0/retry")
            assert len(tab.view(0)["frames"]) == 30


def test_only_checked_scans_are_labels_and_the_folders_table_still_counts(reviewing, tmp_path):
    files = {f"{seed}.png": 110 + phantom(seed).image // 2 for seed in range(9)}
    table = table_of([("file", "patient"), *((name, f"p{int(name[0]) // 2}") for name in files)])
    with reviewing(files | {"patients.csv": table}) as tab:
        tab.wait_for_all()
        with pytest.raises(UserError, match="no accepted or corrected scan"):
            audited_with_masks(tmp_path / "out")
        for number in range(6):
            tab.change(number, ACCEPT)
        tab.change(6, STROKE | {"points": [[60, 50], [70, 50]]})
        tab.change(7, ACCEPT | {"decision": "skipped"})
    write_files(tmp_path / "scans", {"5.png": phantom(20).image})
    audit, masks = audited_with_masks(tmp_path / "out")
    assert not audit.findings.problems and "skipped" in left_out(audit)["7.png"]
    assert sorted(left_out(audit)) == ["5.png", "7.png", "8.png"]
    assert len({scan.patient for scan in audit.scans}) == 4
    for scan in audit.scans:
        np.testing.assert_array_equal(masks[scan.id], read_mask(tmp_path / "out/masks" / scan.name))

    shutil.move(tmp_path / "scans", tmp_path / "moved")
    with pytest.raises(UserError, match="which is gone"):
        audited_with_masks(tmp_path / "out")
    with reviewing(folder="moved"):
        pass
    assert len(audited_with_masks(tmp_path / "out")[0].scans) == 6


def test_a_results_folder_that_would_mix_or_clash_is_refused(reviewing, tmp_path, models):
    with reviewing({"a.png": simple_scan()}), pytest.raises(UserError, match="another thyroseg"):
        reviewing().__enter__()
    with pytest.raises(UserError, match="is the review of"):
        reviewing({"b.png": simple_scan()}, folder="other").__enter__()
    with pytest.raises(UserError, match="which is only read"):
        open_workstation(tmp_path / "scans", tmp_path / "scans/out", models).__enter__()
