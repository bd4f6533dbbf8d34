import json
import zipfile

import numpy as np
import pytest
from scipy.special import expit

from tests.builders import DARK_IS_NODULE, ROOT, encoded, settings_with, simple_scan, thyroseg
from thyroseg.inference.bundle import SHIPPED, Bundle
from thyroseg.inference.prediction import predict_frame
from thyroseg.reports.record import RunRecord
from thyroseg.scans.frame import Frame
from thyroseg.scans.reading import read_mask, read_still
from thyroseg.scoring.image import ImageScore
from thyroseg.training.settings import TrainSettings

CONTENT = DARK_IS_NODULE.read_bytes()


def test_a_version_1_bundle_opens_whole():
    bundle = Bundle(DARK_IS_NODULE)
    stored = json.loads(zipfile.ZipFile(DARK_IS_NODULE).read("bundle.json"))
    assert bundle.description.model_dump(mode="json") == stored
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    np.testing.assert_allclose(bundle.probability(ramp), expit(40 * (0.4 - ramp / 255)), atol=1e-5)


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
        (lambda path: rewritten(path, format=2, new_field=1), "format 2 bundle"),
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


def test_the_accurate_recipe_is_the_one_that_trained_the_shipped_model():
    recorded = RunRecord.read(ROOT / "metrics/accurate.json").settings
    today = settings_with({"recipe": "accurate", "evaluate.test": False})
    assert TrainSettings.model_validate(recorded["train"] | {"init_from": None}) == today.train
    assert recorded["evaluate"] == today.evaluate.model_dump()


def test_the_shipped_bundle_is_small_and_trained_on_tn3k():
    description = Bundle(SHIPPED).description
    assert SHIPPED.stat().st_size < 25_000_000
    assert (description.training_data["dataset"], description.scores["test"]["images"]) == (
        "tn3k",
        614,
    )


def test_todays_code_gives_the_shipped_models_validation_score(tn3k):
    bundle, images = Bundle(SHIPPED), sorted(tn3k.rglob("trainval-image/*.jpg"))[::5]
    scores = [
        ImageScore.of(
            path.stem,
            predict_frame(bundle, Frame(read_still(path))).mask,
            read_mask(path.parents[1] / "trainval-mask" / path.name),
        ).dice
        for path in images
    ]
    assert np.mean(scores) == pytest.approx(bundle.description.scores["val"]["dice"], abs=0.001)
