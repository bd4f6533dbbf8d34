import io
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from tests.builders import ATTO, DARK_IS_NODULE, encoded, settings_with, trained
from thyroseg.bundle.archive import ACCURATE, FAST, Bundle, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.data.anatomy import make_phantom
from thyroseg.data.preprocessing import build_store
from thyroseg.data.provenance import unpack_other_models
from thyroseg.data.store import Store
from thyroseg.evaluation.run import evaluate_run, score_segmenter
from thyroseg.evaluation.verdict import word_verdict
from thyroseg.scan_area.sketch import is_among, make_sketch
from thyroseg.scans.box import Box
from thyroseg.scans.reading import read_still
from thyroseg.settings.stages import PreprocessSettings
from thyroseg.training import loop
from thyroseg.training.batches import Request, Samples
from thyroseg.training.initial_model import build_initial_model
from thyroseg.training.log import locate_weights
from thyroseg.training.plan import Plan
from thyroseg.training.trainer import Trainer


def test_fine_tuning_beats_both_its_start_and_training_from_nothing(raw, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # Half the size that it was trained at. At a quarter, its features no longer fit.
    build_store(raw, tmp_path, PreprocessSettings(image_size=128))
    store = Store(tmp_path)
    short = {"train.image_size": 128, "train.epochs": 3, "train.batch_size": 4}

    records = []

    def dice_after_training(start):
        settings = settings_with(short | start | {"evaluate.test": False, "evaluate.mirror": False})
        trained(settings.train, store, tmp_path)
        record, _ = evaluate_run(
            tmp_path / "model", raw, settings.train, settings.evaluate, tmp_path
        )
        records.append(record)
        return record.scores["val"].metrics["dice"], settings

    fresh, _ = dice_after_training({"train.pretrained": False, "models.compact.encoder": ATTO})
    tuned, settings = dice_after_training({"train.init_from": "fast"})
    start = build_initial_model(settings.train, store, tmp_path).eval()
    untuned = score_segmenter(start, raw, settings.train, settings.evaluate)[0]["val"].metrics[
        "dice"
    ]
    assert tuned > max(0.75, fresh + 0.1, untuned + 0.1)
    assert records[0].start is None and "dice_gain" not in records[0].scores["val"].metrics
    metrics = records[1].scores["val"].metrics
    assert (metrics["dice_start"], metrics["dice_gain"]) == pytest.approx(
        (untuned, tuned - untuned), abs=2e-5
    )
    assert metrics["dice_gain_low"] < metrics["dice_gain"] < metrics["dice_gain_high"]


def test_a_bundle_is_named_by_its_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bundles").mkdir()
    shutil.copy(ACCURATE, "bundles/first.thyroseg")
    first = settings_with({"train.init_from": "bundles/first.thyroseg"}).train.init_from
    assert first.sha256 == settings_with({"train.init_from": "accurate"}).train.init_from.sha256


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"train.init_from": str(DARK_IS_NODULE)}, "a bundle in bundles/"),
        ({"train.init_from": "bundles/none.thyroseg"}, "is not a file"),
        ({"train.init_from": "accurate", "model": "unet"}, "add -S model=compact"),
        ({"train.init_from": "accurate", "data.fold": 1}, "that fold 1 validates on"),
    ],
)
def test_a_start_that_cannot_work_is_refused_early(overrides, cause):
    with pytest.raises(UserError, match=cause):
        settings_with(overrides)


def test_the_fast_model_brings_its_own_encoder_and_size():
    network = settings_with({"train.init_from": "fast"}).train.network
    assert (network.encoder, network.image_size) == (ATTO, 256)


def bundle_trained_on(pictures, tmp_path, monkeypatch):
    """The fast model, as if it had trained on a user's folder. None leaves out the list."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bundles").mkdir()
    fast = read_bundle(FAST)
    data = fast.description.training_data | {"dataset": "folder"}
    sketches = pictures and b"".join(map(make_sketch, pictures))
    path = Path("bundles/theirs.thyroseg")
    Bundle(fast.description.model_copy(update={"training_data": data}), fast.graph, sketches).write(
        path
    )
    return {"train.init_from": str(path), "train.image_size": 64}


@pytest.mark.parametrize(("seed", "name"), [(5, "trainval-0005"), (22, "test-0002")])
def test_a_scan_that_the_start_trained_on_is_never_scored(store, tmp_path, monkeypatch, seed, name):
    resaved = encoded(cv2.resize(make_phantom(seed).image, None, fx=0.8, fy=0.8), "JPEG")
    pictures = [np.asarray(Image.open(io.BytesIO(resaved))), make_phantom(1).image]
    settings = settings_with(bundle_trained_on(pictures, tmp_path, monkeypatch)).train
    with pytest.raises(UserError, match=f"init_from=.* 1 of the 9 scans .*: {name}\\."):
        trained(settings, store, tmp_path)


def test_a_scan_that_a_teacher_trained_on_is_never_scored(store, tmp_path, monkeypatch):
    bundle = bundle_trained_on([make_phantom(5).image], tmp_path, monkeypatch)["train.init_from"]
    with pytest.raises(UserError, match=r"train\.teachers=.* was trained on 1 of the 9 scans"):
        trained(settings_with({"train.teachers": [bundle]}).train, store, tmp_path)


def test_a_start_that_does_not_list_its_scans_is_refused_where_they_could_recur(
    tmp_path, monkeypatch
):
    start = bundle_trained_on(None, tmp_path, monkeypatch)
    assert settings_with(start | {"data.dataset": "phantom"}).train.init_from
    with pytest.raises(UserError, match="does not list the scans"):
        settings_with(start | {"data.dataset": "folder"})


def test_the_shipped_models_know_tn3ks_training_scans_in_any_folder(tn3k):
    known, files = (
        read_bundle(ACCURATE).trained_on,
        sorted(tn3k.rglob("trainval-image/*.jpg"))[200:260],
    )
    found = [is_among(make_sketch(read_still(file)), known) for file in files]
    assert found == [index % 5 != 0 for index in range(60)]


def test_a_sketch_stays_what_stored_bundles_hold():
    y, x = np.indices((120, 160))
    picture = (128 + 60 * np.sin(x * y / 300) + (7 * x + 13 * y) % 23).astype(np.uint8)
    stored = "99b8128e583778d911bc0d5b6b85958deea6a35b2aa8211bfff5353c2675d181"
    assert is_among(make_sketch(picture), bytes.fromhex(stored))


def test_a_start_keeps_its_own_normalisation_under_any_recipe(store, tmp_path):
    settings = settings_with({"train.init_from": "fast", "recipe": "gong"}).train
    unpack_other_models(settings, store, tmp_path)
    model, (unpacked,) = (
        build_initial_model(settings, store, tmp_path),
        tmp_path.glob("*.safetensors"),
    )
    assert (
        settings.network.channels == 3
        and model.mean.tolist() == load_file(unpacked)["mean"].tolist()
    )


def test_weights_of_another_network_are_refused(store, tmp_path):
    settings = settings_with({"train.init_from": "fast"}).train
    other = settings.network.model_copy(update={"encoder": "convnext_femto"})
    with pytest.raises(UserError, match="init_from=fast does not fit this network"):
        trained(settings.model_copy(update={"network": other}), store, tmp_path)


def test_a_start_chooses_the_recipe_for_fine_tuning_and_teaches_unless_another_does():
    tuned = settings_with({"train.init_from": "fast"}).train
    assert tuned.recipe.start_teaches and [each.bundle for each in tuned.teachers] == ["fast"]
    taught = settings_with({"train.init_from": "fast", "train.teachers": ["accurate"]}).train
    assert [each.bundle for each in taught.teachers] == ["accurate"]
    assert not settings_with({"train.init_from": "fast", "recipe": "quick"}).train.teachers


SMALL = {"train.init_from": "fast", "train.image_size": 64, "train.epochs": 2}


def test_the_result_is_a_mean_with_the_start_and_has_its_statistics(store, tmp_path):
    def tune(share):
        (folder := tmp_path / str(share)).mkdir()
        trained(
            settings_with(SMALL | {"recipes.fine_tune.start_share": share}).train, store, folder
        )
        return load_file(locate_weights(folder / "model"))

    whole, mixed = tune(1e-9), tune(0.25)
    start = load_file(locate_weights(tmp_path / "0.25/model", 0))
    assert any("running_mean" in name for name in start)
    for name, values in start.items():
        if "running" in name:
            assert np.array_equal(mixed[name], values)
        np.testing.assert_allclose(
            mixed[name], 0.25 * values + 0.75 * whole[name], atol=1e-6, rtol=1e-6
        )
    assert abs(whole["network.head.weight"] - start["network.head.weight"]).max() > 1e-5


@pytest.mark.parametrize(("scores", "kept"), [((0.5, 0.9, 0.6), 2), ((0.5, 0.9, 0.4), 0)])
def test_an_epoch_before_the_averaging_is_never_kept(store, tmp_path, monkeypatch, scores, kept):
    monkeypatch.setattr(loop, "FEWEST_PATIENTS_TO_CHOOSE", 1)
    validate = Trainer._validate

    def score(self, epoch, batches):
        loss, _, iou = validate(self, epoch, batches)
        return loss, scores[epoch], iou

    monkeypatch.setattr(Trainer, "_validate", score)
    assert trained(settings_with(SMALL).train, store, tmp_path).best_epoch == kept


def test_few_scans_get_more_epochs_unless_the_user_counts_them():
    def count_epochs(scans, overrides):
        settings = settings_with({"train.init_from": "fast"} | overrides).train
        return Plan(settings, tuple(range(scans))).epochs

    assert [count_epochs(scans, {}) for scans in (80, 160, 4000)] == [12, 6, 2]
    assert count_epochs(80, {"train.epochs": 1}) == 1


@pytest.fixture(scope="module")
def boxes(raw, tmp_path_factory):
    build_store(
        raw,
        folder := tmp_path_factory.mktemp("boxes"),
        PreprocessSettings(image_size=128, boxed=True),
    )
    return Store(folder)


def test_few_patients_do_not_choose_the_epoch(boxes, tmp_path, capsys):
    spoiling = {"train.lr": 0.05, "train.epochs": 1}
    settings = settings_with({"recipe": "boxed", "train.init_from": "boxed"} | spoiling)
    log = trained(settings.train, boxes, tmp_path)
    assert log.best_epoch == 1 and log.start.val_dice > log.history[-1].val_dice
    assert "too few patients (4) to choose an epoch" in capsys.readouterr().out


def test_a_run_that_spoils_its_start_keeps_the_start_and_says_so(raw, boxes, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "FEWEST_PATIENTS_TO_CHOOSE", 4)
    spoiling = {"train.lr": 0.05, "train.epochs": 2, "evaluate.test": False}
    settings = settings_with({"recipe": "boxed", "train.init_from": "boxed"} | spoiling)
    log = trained(settings.train, boxes, tmp_path)
    assert log.best_epoch == 0 and log.start.val_dice > 0.9 > log.history[-1].val_dice
    kept, start = (
        load_file(f) for f in (locate_weights(tmp_path / "model"), *tmp_path.glob("*.safetensors"))
    )
    assert all(np.array_equal(kept[name], values) for name, values in start.items())
    assert (tmp_path / "model/history.csv").read_text().splitlines()[1].startswith("0,128,0,,")

    record, _ = evaluate_run(tmp_path / "model", raw, settings.train, settings.evaluate, tmp_path)
    metrics = record.scores["val"].metrics
    assert metrics["dice"] == metrics["dice_start"] > 0.9 and metrics["dice_gain"] == 0
    first, last = word_verdict(record)
    assert "prompted with boxes" in first and "no epoch beat the starting model" in last


def test_a_boxed_sample_has_its_nodule_where_a_drawn_box_would_put_it(boxes):
    recipe = settings_with({"recipe": "boxed"}).train.recipe
    samples = Samples(boxes, recipe.augment, boxed=True)
    sides = [Box.bounding(samples[Request(n % 20, 120, n + 1)][1].numpy() > 127) for n in range(60)]
    # Two thirds of the window, to within a tenth of the nodule.
    assert np.mean(sides, 0) == pytest.approx((20, 20, 100, 100), abs=2)
    assert 6 <= np.abs(np.array(sides) - (20, 20, 100, 100)).max() <= 12
