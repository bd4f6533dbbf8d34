import numpy as np
import pytest

from tests.builders import phantom, phantom_pairs, small_settings, write_files
from thyroseg import UserError
from thyroseg.data.fetching import fetch_data
from thyroseg.data.preprocessing import build_store
from thyroseg.data.raw import HEALTHY, read_raw_index
from thyroseg.data.unwatched import describe_unwatched_files


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEALTHY_PATH", str(tmp_path / "well"))
    write_files(tmp_path / "scans", phantom_pairs(range(12)))
    return small_settings({"data.dataset": "folder", "data.path": "scans", "train.healthy": 0.2})


def test_a_folder_gives_its_scans_without_names_held_out_ones_or_the_data_sets(settings, tmp_path):
    files = {f"train/Secret {seed}.png": phantom(seed).image for seed in (3, 50, 51)}
    write_files(tmp_path / "well", files | {"val/a.png": phantom(60).image, "README": "text"})
    raw = tmp_path / "raw"
    fetch_data(settings.fetch, raw)
    samples = read_raw_index(raw / HEALTHY).samples
    assert len(samples) == 3 and not any(s.image_and_mask(raw / HEALTHY)[1].any() for s in samples)
    assert not [f for f in raw.rglob("*.*") if b"Secret" in bytes(f) + f.read_bytes()]
    assert len(build_store(raw, raw, settings.preprocess).healthy) == 2


def test_dvc_is_told_of_a_change_in_the_folder(settings, tmp_path):
    write_files(tmp_path / "well", {"a.png": phantom(50).image})
    before = describe_unwatched_files(settings.fetch)
    assert describe_unwatched_files(settings.fetch) == before
    write_files(tmp_path / "well", {"b.png": phantom(51).image})
    assert describe_unwatched_files(settings.fetch) != before


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is not a folder"),
        ({"val/a.png": phantom(50).image}, "holds no scan to train on"),
        ({"a.png": np.zeros((50, 50), np.uint8)}, "holds no scan to train on"),
        ({"a.png": b"\x89PNG"}, r"a\.png: .*cut off"),
    ],
)
def test_a_folder_that_gives_nothing_is_refused(settings, tmp_path, files, cause):
    write_files(tmp_path / "well", files)
    with pytest.raises(UserError, match=cause):
        fetch_data(settings.fetch, tmp_path / "raw")
