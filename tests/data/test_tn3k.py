import hashlib
import json
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.builders import ellipse, encoded, phantom, write_files
from thyroseg.common.atomic import atomic_folder
from thyroseg.common.errors import UserError
from thyroseg.data import tn3k as source
from thyroseg.data.raw import numbered_sample, read_raw_index
from thyroseg.settings.fetch import FetchSettings


def jpeg(level, side=32):
    return encoded(np.full((side, side), level, np.uint8), "JPEG")


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The authors' layout, with eight pairs."""
    monkeypatch.setattr(source, "COUNTS", {"trainval": 6, "test": 2})
    root = tmp_path / "given" / "Thyroid Dataset" / "tn3k"
    for split, count in source.COUNTS.items():
        for kind in ("image", "mask"):
            (root / f"{split}-{kind}").mkdir(parents=True)
            (root / f"{split}-{kind}" / ".DS_Store").touch()
            for index in range(count):
                (root / f"{split}-{kind}" / f"{index:04d}.jpg").write_bytes(
                    jpeg(20 * index + count)
                )
    monkeypatch.setenv("TN3K_PATH", str(root))
    return root


@pytest.fixture
def archive(copy, tmp_path):
    return Path(shutil.make_archive(tmp_path / "tn3k", "zip", tmp_path / "given"))


@pytest.fixture
def serve(archive, monkeypatch):
    reply = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(reply.get("status", 200))
            self.send_header("Content-Length", str(len(reply["body"]) + reply.get("withheld", 0)))
            self.end_headers()
            self.wfile.write(reply["body"])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("TN3K_PATH")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(source, "URL", f"http://127.0.0.1:{server.server_port}/tn3k.zip")
        monkeypatch.setattr(source, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
        yield reply.update
        server.shutdown()


def fetch(tmp_path):
    with atomic_folder(tmp_path / "data" / "raw") as raw:
        return fetch_to(raw)


def fetch_to(raw, **needs):
    settings = FetchSettings(dataset="tn3k", phantoms=None, **needs)
    return source.fetch_tn3k(raw, settings, takes_healthy=True)


def test_download_zip_and_folder_give_the_same_data(copy, archive, serve, tmp_path, monkeypatch):
    serve(body=archive.read_bytes())
    downloaded = fetch(tmp_path)
    raw = tmp_path / "data" / "raw"
    assert {path.name for path in raw.iterdir()} == {"images", "masks", "manifest.json"}
    assert (raw / "images/test-0001.jpg").read_bytes() == (
        copy / "test-image/0001.jpg"
    ).read_bytes()
    assert [sample.fold for sample in downloaded.samples] == [0, 1, 2, 3, 4, 0, None, None]
    for path in (archive, copy, tmp_path / "given"):
        monkeypatch.setenv("TN3K_PATH", str(path))
        assert fetch(tmp_path) == downloaded


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"body": b"no", "status": 404}, "download failed.*404"),
        ({"body": b"PK" * 99, "withheld": 500}, "download failed"),
        ({"body": b"\n<!DOCTYPE html>Quota exceeded"}, "sent a web page"),
        ({"body": b"PK other bytes"}, "expected sha256"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(serve, tmp_path, reply, cause):
    serve(**reply)
    with pytest.raises(UserError, match=f"{cause}.*set TN3K_PATH"):
        fetch(tmp_path)
    assert list((tmp_path / "data").iterdir()) == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("test-mask/0001.jpg", None, "test-mask lacks 1 of its 2 files, first 0001.jpg"),
        ("test-image/0002.jpg", jpeg(0), "not TN3K's, first 0002.jpg"),
        ("test-mask/0001.jpg", jpeg(0, side=40), "0001.jpg is not the size of its image"),
        ("trainval-image/0003.jpg", jpeg(0)[:200], "trainval-image.0003.jpg: .*cut off"),
    ],
    ids=["missing", "extra", "wrong size", "cut off"],
)
def test_a_damaged_copy_is_refused(copy, tmp_path, name, content, cause):
    (copy / name).write_bytes(content) if content else (copy / name).unlink()
    with pytest.raises(UserError, match=cause):
        fetch(tmp_path)
    assert list((tmp_path / "data").iterdir()) == []


def test_a_wrong_path_does_not_fall_back_to_the_download(archive, serve, tmp_path, monkeypatch):
    serve(body=archive.read_bytes())
    monkeypatch.setenv("TN3K_PATH", str(tmp_path / "absent"))
    with pytest.raises(UserError, match="does not exist"):
        fetch(tmp_path)


def test_a_zip_cannot_write_outside(archive, tmp_path, monkeypatch):
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("../../escaped.txt", "x")
    monkeypatch.setenv("TN3K_PATH", str(archive))
    assert len(fetch(tmp_path).samples) == 8
    assert list(tmp_path.rglob("escaped.txt")) == []


@pytest.mark.parametrize("fold", range(5))
def test_folds_are_the_official_ones(tn3k, fold):
    files = list(tn3k.rglob(f"tn3k-trainval-fold{fold}.json"))
    if not files:
        pytest.skip("this copy of TN3K has no fold files")
    ours = [i for i in range(2879) if numbered_sample("trainval", i, ".jpg").fold == fold]
    assert ours == sorted(json.loads(files[0].read_text())["val"])


def test_tg3k_comes_from_the_same_zip_when_a_model_needs_it(copy, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "GLANDS_COUNT", 3)
    assert source.copy_lacks_tg3k()
    with pytest.raises(UserError, match="this model needs TG3K"):
        fetch_to(tmp_path / "lacking", glands=True)
    names = [f"thyroid-{kind}/{index:04d}.jpg" for kind in ("image", "mask") for index in range(3)]
    write_files(copy.parent / "tg3k", dict.fromkeys(names, jpeg(200)))
    monkeypatch.setenv(
        "TN3K_PATH", shutil.make_archive(tmp_path / "all", "zip", tmp_path / "given")
    )
    assert not source.copy_lacks_tg3k()
    with_glands = fetch_to(tmp_path / "both", glands=True)
    assert len(list((tmp_path / "both/glands/masks").iterdir())) == 3
    assert with_glands == fetch_to(tmp_path / "one")
    assert not (tmp_path / "one/glands").exists()


def test_healthy_scans_are_every_fifth_of_tg3ks_frames_and_the_late_ones_are_held_out(
    copy, tmp_path, monkeypatch
):
    monkeypatch.setattr(source, "TRAINING_FRAMES", range(9))
    monkeypatch.setattr(source, "HELD_OUT_FRAMES", range(11, 14))
    fetch_to(tmp_path / "lacking", healthy=True)
    assert not list((tmp_path / "lacking").glob("*healthy"))
    for kind in ("image", "mask"):
        frames = {f"thyroid-{kind}/{index:04d}.jpg": phantom(index).image for index in range(14)}
        write_files(copy.parent / "tg3k", frames)
    monkeypatch.setenv(
        "TN3K_PATH", shutil.make_archive(tmp_path / "all", "zip", tmp_path / "given")
    )
    fetch_to(tmp_path / "raw", healthy=True)
    for folder, frames in (("raw/healthy", (0, 5)), ("raw/held-out-healthy", (11,))):
        manifest = read_raw_index(tmp_path / folder)
        for sample, index in zip(manifest.samples, frames, strict=True):
            error = sample.image(tmp_path / folder).astype(int) - phantom(index).image
            assert np.abs(sample.box.of(error)).mean() < 3
    assert "Wunderling" in manifest.credit


def test_a_part_of_tg3k_serves_only_where_the_settings_say_so(copy, tmp_path, monkeypatch):
    names = [
        f"thyroid-{kind}/{n:04d}.{end}"
        for kind, end in (("image", "jpg"), ("mask", "png"))
        for n in (0, 7, 2900)
    ]
    write_files(copy.parent / "tg3k", dict.fromkeys(names, phantom(0).image))
    monkeypatch.setenv("TN3K_PATH", str(copy.parent))
    with pytest.raises(UserError, match="lacks 3582 of its 3585 files"):
        fetch_to(tmp_path / "whole", glands=True)
    fetch_to(tmp_path / "part", glands=True, part_of_tg3k=True)
    assert len(read_raw_index(tmp_path / "part/glands").samples) == 2


def test_the_authors_rule_keeps_a_masks_peak_and_is_other_data(copy, tmp_path):
    drawn = ellipse((32, 32), (15, 16), (11, 8))
    file = write_files(copy, {"test-mask/0001.jpg": drawn * np.uint8(255)}) / "test-mask/0001.jpg"
    half, peak = (fetch_to(tmp_path / str(p), peak_masks=p) for p in (False, True))
    levels = np.asarray(Image.open(file), np.float32)
    theirs = (levels / levels.max()).astype(np.uint8) > 0
    np.testing.assert_array_equal(peak.samples[-1].image_and_mask(tmp_path / "True")[1], theirs)
    np.testing.assert_array_equal(half.samples[-1].image_and_mask(tmp_path / "False")[1], drawn)
    assert theirs.sum() < drawn.sum() and half.fingerprint != peak.fingerprint
