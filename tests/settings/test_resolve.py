import shutil

import pytest
import yaml

from tests.builders import ROOT, params_with, settings_with
from thyroseg.common.errors import UserError
from thyroseg.settings.params import read_params
from thyroseg.settings.resolve import require_runnable, resolve
from thyroseg.settings.summary import describe


@pytest.fixture
def read(tmp_path):
    def with_overrides(overrides):
        shutil.copy(ROOT / "recipes.yaml", tmp_path)
        (tmp_path / "params.yaml").write_text(yaml.safe_dump(params_with(overrides)))
        return read_params(tmp_path / "params.yaml")

    return with_overrides


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model": "swin"}, "model=swin: choose from .*compact.*swin_attn"),
        (
            {"loss": "focal"},
            "^loss=focal: choose from bce, dice, bce_dice, jaccard, bce_jaccard, or",
        ),
        ({"recipe": "fast"}, "recipe=fast: choose from .*paper_a"),
        ({"data.dataset": "ddti"}, "data.dataset=ddti: .*'tn3k'"),
        ({"data.dataset": "folder", "data.path": "data/dvc-owned/x"}, "DVC deletes"),
        ({"data.fold": 5}, "data.fold=5: .*less than 5"),
        ({"train.epochs": 0}, "train.epochs=0: .*greater than 0"),
        ({"train.epochs": True}, "train.epochs=True"),
        ({"train.lr": "fast"}, "train.lr=fast: .*number"),
        ({"train.lr": float("nan")}, "train.lr=nan"),
        ({"train.seed": -1}, "train.seed=-1"),
        ({"train.epoch": 3}, "train.epoch=3: no such setting"),
        ({"train.milestones": 3}, "train.milestones=3: should be a list"),
        ({"train.milestones": [9], "train.epochs": 3}, "ends at epoch 3"),
        ({"train.image_size": 200}, "multiple of 32, such as 192 or 224"),
        ({"train.image_size": 224, "model": "swin_mlp"}, "multiple of 64"),
        ({"train.batch_size": 2, "model": "deeplabv3plus"}, "needs 3 or more"),
        ({"train.teachers": "fast"}, "train.teachers=fast: should be a list"),
        ({"train.teachers": ["/elsewhere.thyroseg"]}, "or a bundle in bundles/"),
        ({"train.teachers": ["fast"], "data.fold": 1}, "that fold 1 validates on"),
        ({"train.teachers": ["fast"], "model": "trfe"}, "teachers does not work with trfe"),
        ({"train.healthy": 256}, "train.healthy=256: .*less than or equal to 1"),
        ({"data.mask_cut": "peak", "data.dataset": "phantom"}, "for TN3K alone"),
        ({"evaluate.threshold": 1.5}, "evaluate.threshold=1.5"),
        ({"evaluate.mirror": "maybe"}, "evaluate.mirror=maybe"),
        ({"models.compact.encoder": "vgg"}, "encoder=vgg: choose from convnext_atto"),
        ({"models.compact.gates": True}, "gates is not an option; choose from recipe, encoder"),
        ({"model": "swin_attn", "models.swin_attn.gates": 2}, "choose from true, false"),
        ({"recipes.quick.growth": [1, 0.5]}, "recipes.quick.growth=.*should end at 1"),
        ({"recipes.quick.augment.zoom": 3}, "recipes.quick.augment.zoom=3"),
    ],
)
def test_a_bad_value_is_named_with_what_would_do(read, overrides, message):
    with pytest.raises(UserError, match=message):
        resolve(read(overrides))


def test_overrides_beat_the_recipe_and_are_printed(read):
    params = read({"model": "swin_attn", "train.lr": "5e-4", "loss": "dice"})
    settings = resolve(params)
    recipe = settings.train.recipe
    assert (recipe.lr, recipe.loss, recipe.epochs) == (0.0005, "dice", 50)
    assert recipe.milestones == (10, 20, 50)
    assert "overrides: model=swin_attn, loss=dice, train.lr=0.0005" in describe(params, settings)


def test_a_model_can_borrow_another_recipe():
    train = settings_with({"model": "unet", "recipe": "gong"}).train
    assert (train.recipe.optimizer, train.network.image_size) == ("sgd", 224)
    assert not train.network.pretrained


def test_only_a_model_that_takes_any_size_grows():
    sizes = settings_with({}).train.sizes
    assert sizes[0] < sizes[-1] and all(size % 32 == 0 for size in sizes)
    assert settings_with({"model": "swin_attn", "recipe": "quick"}).train.sizes == sizes[-1:]


@pytest.mark.parametrize(
    ("overrides", "changed"),
    [
        ({"models.swin_attn.gates": False, "recipes.gong.lr": 0.5, "data.phantoms": 50}, set()),
        ({"data.fold": 1}, {"train"}),
        ({"loss": "dice"}, {"train"}),
        ({"recipes.quick.mirror": False}, {"evaluate"}),
        ({"train.image_size": 128}, {"preprocess", "train"}),
    ],
)
def test_a_change_reaches_only_the_stages_that_use_it(overrides, changed):
    before = dict(settings_with({}))
    assert {stage for stage, own in settings_with(overrides) if own != before[stage]} == changed


@pytest.mark.parametrize(
    ("file", "repeated"),
    [("params", "loss: dice"), ("params", "train: {seed: 1}"), ("recipes", "  lr: 0.1")],
)
def test_a_key_given_twice_is_refused(tmp_path, file, repeated):
    for name in ("params", "recipes"):
        text = (ROOT / f"{name}.yaml").read_text()
        (tmp_path / f"{name}.yaml").write_text(text + repeated * (name == file))
    with pytest.raises(UserError, match=r"duplicate key .+, on line \d+"):
        read_params(tmp_path / "params.yaml")


def test_a_model_that_needs_glands_is_not_run_on_a_folder():
    with pytest.raises(UserError, match="trfe needs gland masks"):
        require_runnable(settings_with({"model": "trfe", "data.dataset": "folder"}))
