import json
import zipfile

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.example import example
from tests.builders import DARK_IS_NODULE, ROOT, encoded, simple_scan, thyroseg
from thyroseg import load_model, predict
from thyroseg.bundle.archive import ACCURATE, FAST, read_bundle
from thyroseg.evaluation.image import ImageScore
from thyroseg.scan_area.sketch import BYTES
from thyroseg.scans.masks import read_mask

CONTENT = DARK_IS_NODULE.read_bytes()


def test_a_version_1_bundle_opens_whole():
    bundle = load_model(DARK_IS_NODULE)
    stored = json.loads(zipfile.ZipFile(DARK_IS_NODULE).read("bundle.json"))
    assert bundle.description.model_dump(mode="json") == stored
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    np.testing.assert_allclose(
        bundle.graphs[0].probability(ramp), expit(40 * (0.4 - ramp / 255)), atol=1e-5
    )


def rewritten(path, graph=None, **changes):
    with zipfile.ZipFile(DARK_IS_NODULE) as old, zipfile.ZipFile(path, "w") as new:
        new.writestr("bundle.json", json.dumps(json.loads(old.read("bundle.json")) | changes))
        new.writestr("model.onnx", graph or old.read("model.onnx"))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "is not a file"),
        (lambda path: path.write_bytes(CONTENT[:-40]), "damaged"),
        (lambda path: path.write_bytes(CONTENT.replace(b"0.5", b"0.6")), "damaged"),
        (lambda path: rewritten(path, graph=b"not onnx"), "damaged"),
        (lambda path: rewritten(path, preprocessing={"image_size": 64}), "does not fit"),
        (lambda path: rewritten(path, format=3, new_field=1), "format 3 bundle"),
    ],
    ids=["absent", "cut off", "changed byte", "no graph", "wrong size", "newer"],
)
def test_a_bad_bundle_is_refused_in_one_line(tmp_path, write, cause):
    write(tmp_path / "model")
    (tmp_path / "a.png").write_bytes(encoded(simple_scan()))
    result = thyroseg(
        "predict", tmp_path / "a.png", "--out", tmp_path / "out", "--model", tmp_path / "model"
    )
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and cause in line and not (tmp_path / "out").exists()


@pytest.mark.parametrize(("path", "megabytes"), [(ACCURATE, 25), (FAST, 4)])
def test_a_shipped_bundle_is_small_and_says_what_it_was_trained_on(path, megabytes):
    description = load_model(path).description
    data = description.training_data
    assert path.stat().st_size < megabytes * 1_000_000
    assert (data["dataset"], description.scores["test"]["images"]) == ("tn3k", 614)
    assert "Wunderling" in data["healthy_credit"]
    assert len(read_bundle(path).trained_on) == BYTES * (data["images"] + data["healthy_images"])


@pytest.mark.parametrize(("options", "name"), [((), "accurate"), (("--model", "fast"), "fast")])
def test_a_shipped_model_finds_the_examples_nodule_and_nothing_else(work, options, name):
    thyroseg("predict", ROOT / "examples/phantom.png", "--out", work.out, *options)
    (row,) = work.rows()
    assert row["model"].startswith(f"{name}@")
    assert ImageScore.of("", work.masks()["phantom.png"] > 0, example()[1]).dice > 0.9


@pytest.mark.parametrize("path", [ACCURATE, FAST], ids=["accurate", "fast"])
def test_few_healthy_thyroids_get_a_nodule(healthy, path):
    bundle, scans = load_model(path), sorted(healthy.glob("val/*.jpg"))
    alarms = [bool(predict(scan, bundle).nodules) for scan in scans]
    assert alarms and np.mean(alarms) <= 0.1


@pytest.mark.parametrize(
    "model", [pytest.param(ACCURATE, marks=pytest.mark.slow), FAST], ids=["accurate", "fast"]
)
def test_todays_code_gives_a_shipped_models_validation_score(tn3k, model):
    bundle, images = load_model(model), sorted(tn3k.rglob("trainval-image/*.jpg"))[::5]
    scores = [
        ImageScore.of(
            path.stem,
            predict(path, bundle).frames[0].mask,
            read_mask(path.parents[1] / "trainval-mask" / path.name),
        ).dice
        for path in images
    ]
    assert np.mean(scores) == pytest.approx(bundle.description.scores["val"]["dice"], abs=0.001)
