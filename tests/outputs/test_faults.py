"""Our own failures, and runs that are stopped, killed or out of room."""

import errno
import shutil
import socket
import threading
import time
import zipfile

import av
import httpx
import onnxruntime
import pydicom
import pytest
import uvicorn
from PIL import Image

from tests.builders import (
    DARK_IS_NODULE,
    FIXTURES,
    dicom_bytes,
    drifting,
    encoded,
    simple_scan,
    video_bytes,
)
from tests.synthetic.label_files import dicom_of
from thyroseg import load_model
from thyroseg.bundle.model import Model
from thyroseg.common.journal import Journal
from thyroseg.outputs import batch, file_outputs, folder_tables, results_folder
from thyroseg.web.server import create_app

SCAN = encoded(simple_scan())
CLIP = video_bytes(drifting([[(60, 60)]] * 3))
# Its nodule jumps in each frame, so that the network is asked about all of them.
LONG_CLIP = video_bytes(drifting([[(60, 60)], [(170, 140)]] * 50), preset="ultrafast")


def fail_with(error):
    def fail(*_, **__):
        raise error

    return fail


def everything_in(folder):
    return b" ".join(bytes(p) + p.read_bytes() for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    ("library", "function", "failing"),
    [(av, "open", "clip.mp4"), (pydicom, "dcmread", "a.dcm"), (Image, "open", "b.png")],
)
@pytest.mark.parametrize("error", [TypeError, AttributeError, ImportError, MemoryError])
def test_a_changed_library_is_not_taken_for_a_damaged_file(
    work, monkeypatch, library, function, failing, error
):
    work.put({"a.dcm": dicom_bytes(dicom_of(simple_scan())), "b.png": SCAN, "clip.mp4": CLIP})
    monkeypatch.setattr(library, function, fail_with(error("Secret^Patient")))
    result = work.predict()
    assert result.exit_code == 1 and "done: 2, failed: 1" in result.stdout
    assert f"{failing}: thyroseg or a library failed ({error.__name__}" in result.stderr
    assert "damaged" not in result.stderr and "Secret" not in result.stderr


def test_a_changed_runtime_is_not_taken_for_a_damaged_model(work, monkeypatch):
    monkeypatch.setattr(onnxruntime, "InferenceSession", fail_with(TypeError()))
    result = work.predict()
    assert "a library failed (TypeError" in result.stderr and "damaged" not in result.stderr


def test_a_fault_in_a_format_costs_only_that_format(work, monkeypatch):
    work.put({"a.png": SCAN})
    monkeypatch.setattr(file_outputs, "list_outputs", fail_with(KeyError()))
    result = work.predict(work.scans, "--format=nrrd")
    assert result.exit_code == 1 and "no nrrd was written: thyroseg or" in result.stderr
    assert list(work.masks()) == ["a.png"]


@pytest.mark.parametrize("gone", ["*", "*/earlier*"])
def test_what_a_user_deleted_stays_deleted(work, gone):
    work.put({"one/earlier.png": SCAN, "two/later.png": SCAN})
    work.predict(work.scans / "one", "--format=coco", "--format=nrrd")
    for path in (path for path in work.out.glob(gone) if not path.name.startswith(".")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert work.predict(work.scans / "two").exit_code == 0
    assert [row["file"] for row in work.rows()] == ["later.png"]
    assert b"earlier" not in everything_in(work.out)


def test_a_deleted_table_or_format_is_not_written_back_and_the_rest_stays(work):
    work.put({"one/a.png": SCAN, "two/b.png": SCAN})
    work.predict(work.scans / "one", "--format=coco", "--format=nrrd")
    for name in ("coco.json", "lesions.csv"):
        (work.out / name).unlink()
    for name in ("nrrd", "overlays"):
        shutil.rmtree(work.out / name)
    work.predict(work.scans / "two")
    assert [row["file"] for row in work.rows()] == ["a.png", "b.png"]
    assert "a.png" not in (work.out / "lesions.csv").read_text()
    work.predict(work.scans / "one")
    assert not (work.out / "coco.json").exists() and not (work.out / "nrrd").exists()


def assert_rows_fit_masks(work):
    areas = {row["mask"].removeprefix("masks/"): int(row["area_px"]) for row in work.rows()}
    assert areas == {name: (mask > 0).sum() for name, mask in work.masks().items()}


@pytest.mark.parametrize("moves", [0, 1, 2])
@pytest.mark.parametrize("next_scan", ["a.png", "b.png"])
def test_a_kill_in_mid_save_is_made_good_by_the_next_run(
    work, monkeypatch, tmp_path, moves, next_scan
):
    work.put({"a.png": SCAN, "b.png": SCAN})
    work.predict(work.scans / "a.png")
    killed, done, move = tmp_path / "killed", [], shutil.move

    def move_and_copy(draft, target):
        """What is on the disk at one moment is what a kill at that moment leaves."""
        for after in (False, True):
            done.extend([move(draft, target)] if after else [])
            if len(done) == moves and not killed.exists():
                shutil.copytree(work.out, killed)

    with monkeypatch.context() as patch:
        patch.setattr(results_folder.shutil, "move", move_and_copy)
        work.predict(work.scans / "a.png", "--area=0,0,100,200")
    work.out = killed
    assert not (killed / "nodules.csv").exists() and (killed / "nodules.outdated.csv").exists()
    result = work.predict(work.scans / next_scan)
    assert result.exit_code == 0 and "edited" not in result.output
    assert_rows_fit_masks(work)
    assert work.rows()[0]["file"] == "a.png" and not list(killed.glob("*outdated*"))


@pytest.mark.parametrize(
    ("owner", "step"), [(Journal, "add"), (shutil, "move"), (folder_tables, "_write_csv")]
)
def test_a_full_disk_leaves_no_mask_beside_another_row(work, monkeypatch, owner, step):
    work.put({"a.png": SCAN, "b.png": SCAN})
    work.predict(work.scans / "a.png")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fail_with(OSError(errno.ENOSPC, "No space left on device")))
        result = work.predict(work.scans / "a.png", "--area=0,0,100,200")
    assert result.exit_code == 1 and "No space left" in result.stderr
    if (work.out / "nodules.csv").exists():
        assert_rows_fit_masks(work)
    assert "edited" not in work.predict().output
    assert_rows_fit_masks(work)


def test_a_folder_from_release_0_6_keeps_its_rows_and_takes_more(work):
    zipfile.ZipFile(FIXTURES / "results_v1.zip").extractall(work.out)
    before = {name: (work.out / name).read_text() for name in ("nodules.csv", "lesions.csv")}
    coco, rows = (work.out / "coco.json").read_text(), work.rows()
    work.put({"new.png": SCAN})
    assert work.predict().stderr == ""
    assert all(old.items() <= new.items() for old, new in zip(rows, work.rows()[:-1], strict=True))
    for name, text in before.items():
        old, new = text.splitlines(), (work.out / name).read_text().splitlines()
        assert len(new) == len(old) + 1 and len({line.count(",") for line in new}) == 1
        for ours, theirs in zip(new, old, strict=False):
            assert ours.replace('"', "").startswith(theirs.replace('"', ""))
    assert (work.out / "coco.json").read_text().endswith(coco[coco.index('"categories"') :])


@pytest.fixture
def looks(monkeypatch):
    """Each frame that the network sees, slowed so that a clip outlasts the test's own steps."""
    seen, run = [], Model.map

    def slowly(self, grey, box):
        seen.append(box)
        time.sleep(0.05)
        return run(self, grey, box)

    monkeypatch.setattr(Model, "map", slowly)
    return seen


def test_ctrl_c_stops_the_clips_in_hand(work, monkeypatch, looks):
    def interrupted(outcomes, *_):
        yield next(outcomes)
        raise KeyboardInterrupt

    work.put({"a.png": SCAN} | {f"clip{n}.mp4": LONG_CLIP for n in range(6)})
    monkeypatch.setattr(batch, "tracked", interrupted)
    assert work.predict().exit_code != 0
    assert len(looks) < 100 and [row["file"] for row in work.rows()] == list(work.masks())


def test_the_server_drops_the_work_of_a_client_that_has_gone(looks):
    app = create_app(load_model(DARK_IS_NODULE), load_model("boxed"))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        request = httpx.Request("POST", "http://localhost/", files={"file": ("a.mp4", LONG_CLIP)})
        headers = "".join(f"{key}: {value}\r\n" for key, value in request.headers.items())
        try:
            with socket.create_connection(address) as client:
                client.sendall(f"POST /api/predict HTTP/1.1\r\n{headers}\r\n".encode())
                client.sendall(request.read())
                deadline = time.monotonic() + 60
                while not looks and time.monotonic() < deadline:
                    time.sleep(0.01)
        finally:
            server.should_exit = True
            thread.join()  # It waits for the request's work to end.
    assert 0 < len(looks) < 100
