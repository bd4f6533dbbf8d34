"""The real `dvc`, in a copy of this repository whose code is then edited."""

import os
import shutil
import signal
import subprocess

import pytest
import yaml

from tests.builders import ATTO, ROOT, params_with
from tests.pipeline.shell import run, stages_run

SMALL = {
    "data.dataset": "phantom",
    "data.phantoms": 20,
    "models.compact.encoder": ATTO,
    "train.pretrained": False,
    "train.image_size": 64,
    "train.epochs": 4,
}
NOT_TRAININGS = (
    *("prediction.py", "bundle/archive.py", "export/quantisation.py", "cli.py"),
    *("networks/swin_attn.py", "networks/blocks/swin.py", "networks/blocks/gland_guided.py"),
    *("settings/models.py", "scans/frame.py", "evaluation/summary.py"),
)


@pytest.fixture
def repository(tmp_path):
    leave_out = shutil.ignore_patterns("__pycache__", "shipped", "cache", "tmp")
    for name in ("thyroseg", "stages", ".dvc"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=leave_out)
    for name in ("dvc.yaml", "recipes.yaml", ".dvcignore", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params_with(SMALL)))
    (tmp_path / "data/local").mkdir(parents=True)
    run(tmp_path, "git init")
    return tmp_path


def edit(repository, *names):
    for name in names:
        file = repository / "thyroseg" / name
        file.write_text(file.read_text() + "\nEDITED = True\n")


def stop_after_an_epoch(repository):
    with subprocess.Popen(
        ["dvc", "repro", "train"],
        cwd=repository,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as dvc:
        assert any(line.startswith("epoch 1/") for line in dvc.stdout)
        os.killpg(dvc.pid, signal.SIGKILL)


def test_only_trainings_own_code_makes_it_stale_or_starts_a_stopped_run_afresh(repository):
    stop_after_an_epoch(repository)
    edit(repository, *NOT_TRAININGS)
    assert "resuming after epoch" in run(repository, "dvc repro train")

    edit(repository, *NOT_TRAININGS)
    assert "train" not in stages_run(run(repository, "dvc repro train"))
    assert "up to date" in run(repository, "dvc status train")

    # Only following the imports finds this file.
    edit(repository, "networks/blocks/fast_convnext.py")
    stop_after_an_epoch(repository)
    edit(repository, "training/losses.py")
    output = run(repository, "dvc repro train")
    assert "epoch 1/" in output and "resuming" not in output

    edit(repository, "training/losses.py")
    assert "thyroseg/training" in run(repository, "dvc status train")
