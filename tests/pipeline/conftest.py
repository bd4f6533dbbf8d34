"""One finished project, made by `thyroseg init` and trained on a hospital's folder of phantoms."""

import shutil

import pytest
import yaml

from tests.builders import (
    ATTO,
    dicom,
    dicom_bytes,
    mask_of,
    params_with,
    phantom,
    thyroseg,
    write_files,
)
from tests.pipeline.shell import ENVIRONMENT, run
from thyroseg.settings.params import read_params

TINY = {
    "data.dataset": "folder",
    "models.compact.encoder": ATTO,
    "train.pretrained": False,
    "train.image_size": 64,
    "train.batch_size": 4,
    "train.epochs": 6,
    "train.milestones": [2],
    # With strips, so short a run ends unsure, and rounding to int8 moves its Dice further.
    "train.healthy": 0,
    "recipes.quick.augment.nodule_free": 0,
}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """Every name, patient id and tag in it holds the word Secret."""
    files, lines = {}, ["file,patient,split"]
    for seed in range(40):
        name = f"Secret_scan_{seed}"
        scan = dicom(phantom(seed).image, InstitutionName="Secret Clinic")
        files |= {f"images/{name}.dcm": dicom_bytes(scan), f"masks/{name}.png": mask_of(seed)}
        split = "test" if seed < 8 else "val" if seed < 14 else "train"
        lines.append(f"{name},Secret-{seed // 2},{split}")
    files["patients.csv"] = "\n".join(lines)
    return write_files(tmp_path_factory.mktemp("ward") / "our scans (甲状腺) [Müller]", files)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, hospital):
    folder = tmp_path_factory.mktemp("finished") / "my project"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        assert thyroseg("init", folder, "--data", hospital).exit_code == 0
    params = params_with(TINY | {"data.path": read_params(folder / "params.yaml").data.path})
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    run(folder, "dvc repro")
    run(folder, "git add --all")
    run(folder, "git commit --message baseline")
    return folder


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


@pytest.fixture
def clone(finished, tmp_path):
    """It has what git has, and no data."""
    run(tmp_path, "git clone", finished, "clone")
    return tmp_path / "clone"
