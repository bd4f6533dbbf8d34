import numpy as np
import pytest

from tests.builders import phantom, phantom_pairs, small_settings, write_files
from thyroseg.data.fetching import fetch_data
from thyroseg.data.raw import HEALTHY
from thyroseg.evaluation.false_alarms import count_false_alarms
from thyroseg.evaluation.split import Predictor

# Only a white patch is a nodule to it.
WHITE_IS_NODULE = Predictor(lambda pixels: (pixels > 253).astype(np.float32), 64, 0.5, 0.01)


def make_healthy(seed, has_patch):
    image = phantom(seed).image // 2
    image[30:50, 50:70] = np.maximum(image[30:50, 50:70], 255 * has_patch)
    return image


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HEALTHY_PATH", "TN3K_PATH"):
        monkeypatch.delenv(name, raising=False)
    write_files(tmp_path / "scans", phantom_pairs(range(12)))
    folder = {"data.dataset": "folder", "data.path": "scans"}
    return lambda more: fetch_data(small_settings(folder | more).fetch, tmp_path / "raw").samples


def test_held_out_healthy_scans_are_counted_for_a_recipe_that_trains_on_none(
    fetch, tmp_path, monkeypatch
):
    files = {f"val/{seed}.png": make_healthy(seed, seed < 52) for seed in range(50, 55)}
    well = write_files(tmp_path / "well", files | {"a.png": make_healthy(60, True)})
    monkeypatch.setenv("HEALTHY_PATH", str(well))
    samples, raw = fetch({"train.healthy": 0}), tmp_path / "raw"
    counts = count_false_alarms(WHITE_IS_NODULE, raw, samples)
    assert counts == {"false_alarms": 2, "healthy_scans": 5} and not (raw / HEALTHY).exists()
    assert count_false_alarms(WHITE_IS_NODULE._replace(is_boxed=True), raw, samples) == {}


def test_without_healthy_scans_nothing_is_downloaded_and_strips_are_counted(fetch, tmp_path):
    samples, raw = fetch({}), tmp_path / "raw"
    always = WHITE_IS_NODULE._replace(probabilities=lambda pixels: np.ones(pixels.shape, "f"))
    counts = count_false_alarms(always, raw, samples)
    assert counts["strip_alarms"] == counts["strips"] > 6
    assert count_false_alarms(WHITE_IS_NODULE, raw, samples) == counts | {"strip_alarms": 0}
