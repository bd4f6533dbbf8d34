import shutil

import pytest

from tests.builders import ATTO, DARK_IS_NODULE, settings_with
from thyroseg.errors import UserError
from thyroseg.inference.bundle import SHIPPED
from thyroseg.training import loop


def test_fine_tuning_the_shipped_model_beats_training_from_nothing(store, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    short = {"train.image_size": 64, "train.epochs": 3, "train.batch_size": 4}
    starts = (
        {"train.init_from": "shipped"},
        {"train.pretrained": False, "models.compact.encoder": ATTO},
    )
    tuned, fresh = (
        loop.train(settings_with(short | start).train, store, tmp_path / "model", tmp_path / "r")
        for start in starts
    )
    assert tuned.history[-1].val_dice > max(0.75, fresh.history[-1].val_dice + 0.1)
    assert tuned.history[-1].train_loss < tuned.history[0].train_loss


def test_a_bundle_is_named_by_its_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bundles").mkdir()
    shutil.copy(SHIPPED, "bundles/first.thyroseg")
    first = settings_with({"train.init_from": "bundles/first.thyroseg"}).train.init_from
    assert first.sha256 == settings_with({"train.init_from": "shipped"}).train.init_from.sha256


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"train.init_from": str(DARK_IS_NODULE)}, "a bundle in bundles/"),
        ({"train.init_from": "bundles/none.thyroseg"}, "is not a file"),
        ({"train.init_from": "shipped", "model": "unet"}, "add -S model=compact"),
        ({"train.init_from": "shipped", "data.fold": 1}, "that fold 1 validates on"),
    ],
)
def test_a_start_that_cannot_work_is_refused_early(overrides, cause):
    with pytest.raises(UserError, match=cause):
        settings_with(overrides)


def test_other_input_channels_are_refused(store, tmp_path):
    settings = settings_with({"train.init_from": "shipped", "recipe": "gong"}).train
    with pytest.raises(UserError, match="does not fit this network"):
        loop.train(settings, store, tmp_path / "model", tmp_path / "resume")
