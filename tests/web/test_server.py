import base64
import csv
import io
import json
import shutil
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from tests.builders import (
    DARK_IS_NODULE,
    PATIENT,
    dicom,
    dicom_bytes,
    drifting,
    encoded,
    simple_scan,
    thyroseg,
)
from tests.synthetic.label_files import dicom_of
from thyroseg import load_model, predict
from thyroseg.web import bodies
from thyroseg.web.server import create_app

SCAN = encoded(simple_scan())


@pytest.fixture(scope="module")
def client():
    with TestClient(
        create_app(load_model(DARK_IS_NODULE), load_model("boxed")),
        base_url="http://127.0.0.1:8000",
    ) as client:
        yield client


def post(client, content, name="a.png", **fields):
    return client.post("/api/predict", files={"file": (name, content)}, data=fields)


def test_the_answer_is_what_predict_writes(client, tmp_path):
    loop = dicom_bytes(dicom(np.stack([simple_scan(), np.zeros((200, 240), np.uint8)])))
    (tmp_path / "é.dcm").write_bytes(loop)
    thyroseg(
        "predict",
        tmp_path / "é.dcm",
        "--out",
        tmp_path,
        "--model",
        DARK_IS_NODULE,
        "--spacing",
        "0.1",
    )
    response = post(client, loop, "é.dcm", spacing="0.1")
    answer, table = response.json(), (tmp_path / "nodules.csv").read_bytes()
    assert answer["csv"].encode() == table and PATIENT not in response.text
    as_text = [
        {key: "" if v is None else str(v) for key, v in row.items()} for row in answer["nodules"]
    ]
    assert as_text == list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
    mask = base64.b64decode(answer["frames"][0]["mask"].partition(",")[2])
    assert mask == (tmp_path / "masks/é_frame0001.png").read_bytes()


def test_eight_clients_each_get_their_own_answer(client):
    radii = range(15, 55, 5)
    with ThreadPoolExecutor(8) as pool:
        responses = pool.map(lambda radius: post(client, encoded(simple_scan(radius))), radii)
    widths = [response.json()["nodules"][0]["width_px"] for response in responses]
    assert widths == pytest.approx([2 * radius for radius in radii], abs=1)


@pytest.mark.parametrize(
    ("request_", "status", "reason"),
    [
        ({"files": {"file": ("a.png", b"")}}, 422, "empty"),
        ({"files": {"file": ("a.png", SCAN[:500])}}, 422, "cut off"),
        ({"files": {"file": ("a.png", b"<html>")}}, 422, "not a PNG"),
        (
            {"files": {"file": ("a", dicom_bytes(dicom(np.zeros((1001, 2, 2), np.uint8))))}},
            422,
            "1000 frames",
        ),
        ({"files": {"file": ("a.png", SCAN)}, "data": {"spacing": "wide"}}, 422, "millimetres"),
        ({"files": {"scan": ("a.png", SCAN)}}, 400, "field named file"),
        ({"files": [("file", ("a", SCAN)), ("file", ("b", SCAN))]}, 400, "more than one file"),
        ({"json": {}}, 400, "multipart"),
        (
            {"content": b"x", "headers": {"content-type": "multipart/form-data; boundary=b"}},
            400,
            "malformed",
        ),
    ],
)
def test_a_bad_request_gets_a_plain_reason(client, request_, status, reason):
    response = client.post("/api/predict", **request_)
    assert response.status_code == status and reason in response.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:9000"}, 200),
        ({"host": "site.example:8000"}, 403),
        ({"host": "site.example:8000", "origin": "http://site.example:8000"}, 403),
        ({"host": "127.0.0.1.example"}, 403),
        ({"host": "[broken"}, 403),
        ({"origin": "https://site.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_its_own_page_and_local_programs_are_answered(client, headers, status):
    posted = client.post("/api/predict", files={"file": ("a.png", SCAN)}, headers=headers)
    assert posted.status_code == client.get("/", headers=headers).status_code == status


def test_rows_name_the_model_that_was_loaded_though_its_file_is_gone(tmp_path):
    copy = Path(shutil.copy(DARK_IS_NODULE, tmp_path))
    with TestClient(
        create_app(load_model(copy), load_model("boxed")), base_url="http://localhost"
    ) as client:
        copy.unlink()
        assert post(client, SCAN).json()["nodules"][0]["model"] == load_model(DARK_IS_NODULE).name


def test_a_shared_server_answers_under_any_name():
    with TestClient(
        create_app(load_model(DARK_IS_NODULE), load_model("boxed"), local_only=False)
    ) as shared:
        assert post(shared, SCAN).status_code == 200


def test_the_size_limit_holds_with_or_without_a_stated_length(client, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_UPLOAD_MB", 1)
    assert post(client, bytes(1_000_001)).status_code == 413
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=b"}
    chunked = client.post("/api/predict", content=iter([head, bytes(1_000_001)]), headers=headers)
    assert chunked.status_code == 413


def test_a_large_upload_never_reaches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("spooled"))
    large = encoded(Image.fromarray(simple_scan()).resize((1500, 1200)), "BMP")
    assert len(large) > 2**20 and post(client, large).status_code == 200


def test_a_box_and_an_export_give_what_python_gives(client):
    loop = dicom_of(drifting([[(60, 60)], [(70, 60)]]))
    answer = post(client, dicom_bytes(loop), "a.dcm", box="48,44,92,76", frame="2").json()
    (row,) = predict(loop, box=(48, 44, 92, 76), frame=2).rows
    assert answer["nodules"] == [vars(row) | {"file": "a.dcm", "mask": "masks/a_frame0002.png"}]
    files, fields = {"file": ("a.dcm", dicom_bytes(loop))}, {"format": ["dicom-seg", "nrrd"]}
    with zipfile.ZipFile(
        io.BytesIO(client.post("/api/export", files=files, data=fields).content)
    ) as z:
        assert z.namelist() == ["dicom-seg/a.dcm", "nrrd/a.seg.nrrd", "nrrd/a.scan.nrrd"]
        planes = pydicom.dcmread(io.BytesIO(z.read("dicom-seg/a.dcm"))).pixel_array
    np.testing.assert_array_equal(planes, [f.mask for f in predict(loop, DARK_IS_NODULE).frames])


@pytest.mark.parametrize(
    ("path", "fields", "reason"),
    [
        ("predict", {"box": "1,2"}, "give left, top"),
        ("predict", {"box": "0,0,50,50", "frame": "first"}, "should be a number"),
        ("export", {}, "a field named format"),
        ("export", {"format": "dicom-sr"}, "it is not DICOM"),
    ],
)
def test_a_bad_box_or_format_gets_a_plain_reason(client, path, fields, reason):
    response = client.post(f"/api/{path}", files={"file": ("a.png", SCAN)}, data=fields)
    assert response.status_code == 422 and reason in response.json()["detail"]


@pytest.mark.parametrize(
    "change",
    [{"shape": [9000, 9000]}, {"shape": [20, 20]}, {"panes": []}, {"aspect": 0}, {"nodules": [{}]}],
    ids=str,
)
def test_outlines_that_the_server_never_gave_are_refused(client, change):
    opened = client.post("/page/open", files={"file": ("a.png", SCAN)}, data={"name": "a"})
    review = json.loads(opened.text.splitlines()[-1])["view"]["review"]

    def ask(state):
        sheet = {"name": "a", "stem": "a", "review": review | {"frames": [state]}}
        return client.post("/page/masks", json=sheet)

    (state,) = review["frames"]
    assert ask(state).status_code == 200
    response = ask(state | change)
    assert response.status_code == 400 and "frames.0" in response.json()["detail"]


def test_boxes_through_a_clip_give_what_python_gives(client):
    loop = dicom_of(drifting([[(60 + 5 * n, 60)] for n in range(4)]))
    boxes = {1: (38, 44, 82, 76), 4: (53, 44, 97, 76)}
    answer = post(client, dicom_bytes(loop), "a.dcm", boxes=json.dumps(boxes)).json()
    areas = [row.area_px for row in predict(loop, boxes=boxes).rows]
    assert [row["area_px"] for row in answer["nodules"]] == areas and len(areas) == 4


@pytest.mark.parametrize("typed", ["0,08", "0.08 mm", " 0,08MM ", "0,08 x 0,08 mm"])
def test_a_spacing_is_read_as_people_type_it(client, typed):
    assert post(client, SCAN, spacing=typed).json()["nodules"][0]["spacing_x_mm"] == 0.08
