import shlex

import pytest
import yaml

from tests.builders import ATTO, DINO_S, ROOT, settings_with, thyroseg
from tests.pipeline.shell import run
from thyroseg.bundle.archive import read_bundle
from thyroseg.scan_area.sketch import BYTES

NAMES = ("teacher_convnext", "teacher_dino", "accurate", "fast")
SMALL = {
    "data.dataset": "phantom",
    "data.phantoms": 20,
    "train.pretrained": "false",
    "train.image_size": 64,
    "train.epochs": 2,
    "models.compact.encoder": ATTO,
    "models.dino.encoder": DINO_S,
}


def test_the_four_runs_have_the_settings_that_made_the_shipped_models(monkeypatch):
    monkeypatch.chdir(ROOT)
    recorded = yaml.safe_load((ROOT / "metrics/shipped.json").read_text())
    lines = thyroseg("distil", "--dry-run").stdout.splitlines()
    for name, line in zip(NAMES, lines, strict=True):
        typed = [word.split("=") for word in shlex.split(line) if "=" in word]
        overrides = {key: yaml.safe_load(value) for key, value in typed}
        teachers, theirs = overrides.pop("train.teachers", []), recorded[name]
        train = settings_with(overrides).train
        recipe = train.recipe
        ours = {
            "encoder": train.network.encoder,
            "size": recipe.image_size,
            "epochs": recipe.epochs,
            "batch": recipe.batch_size,
            "lr": recipe.lr,
            "encoder_lr": round(recipe.lr * recipe.encoder_lr_share, 9),
            "drop_path": recipe.drop_path,
            "weight_decay": recipe.weight_decay,
            "seed": train.seed,
            "healthy": round(recipe.healthy * 2303),
        }
        assert ours == {key: theirs[key] for key in ours}
        assert teachers == [f"bundles/distilled/{t}.thyroseg" for t in theirs.get("teachers", [])]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("train.epochs", "give a key and its value"), ("train.image_size=80", "multiple of 32")],
)
def test_a_bad_setting_stops_it_before_the_first_run(setting, cause, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = thyroseg("distil", "--dry-run", "-S", setting)
    assert result.exit_code == 1 and cause in result.stderr and not result.stdout


@pytest.mark.slow
def test_the_whole_recipe_runs_on_phantoms(tmp_path):
    run(tmp_path, "thyroseg init project")
    project = tmp_path / "project"
    command = " ".join(["thyroseg distil", *(f"-S {key}={value}" for key, value in SMALL.items())])
    output = run(project, command)
    bundles = {name: read_bundle(project / f"bundles/distilled/{name}.thyroseg") for name in NAMES}
    assert [each.description.model for each in bundles.values()] == [
        "compact",
        "dino",
        *["compact"] * 2,
    ]
    assert output.count("train.teachers=[bundles/distilled/teacher_convnext") == 2
    for name, bundle in bundles.items():
        assert bundle.description.training_data["healthy_images"] == 10
        assert len(bundle.trained_on) == (12 + 10) * BYTES
        assert ("test" in bundle.description.scores) == (name in ("accurate", "fast"))
        assert name in run(project, "dvc exp list --name-only")
    assert run(project, "git status --porcelain") == ""

    assert "epoch 1/" not in run(project, command)
    assert read_bundle(project / "bundles/distilled/fast.thyroseg").sha256 == bundles["fast"].sha256
