import os
from pathlib import Path

import pytest

from tests.workspace import Workspace
from thyroseg.data.phantom import generate_phantoms
from thyroseg.data.preprocessing import build_store
from thyroseg.data.store import Store
from thyroseg.settings.stages import PreprocessSettings


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes a whole file, or all who share the trained project, and builds it once."""
    for item in items:
        group = "finished" if "finished" in item.fixturenames else item.path.name
        item.add_marker(pytest.mark.xdist_group(group))


def folder_from(variable, holds):
    if not os.path.isdir(os.environ.get(variable, "")):
        pytest.skip(f"set {variable} to a folder that holds {holds}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def tn3k():
    return folder_from("TN3K_PATH", "TN3K")


@pytest.fixture(scope="session")
def public_dicom():
    return folder_from("DICOM_PATH", "the ultrasound files of pydicom-data")


@pytest.fixture(scope="session")
def healthy():
    return folder_from("HEALTHY_PATH", "frames of healthy thyroids in val/")


@pytest.fixture(scope="session")
def sweeps():
    return folder_from("SWEEPS_PATH", "real sweeps as NAME.mp4 and NAME_mask.tif")


@pytest.fixture(scope="session")
def raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    generate_phantoms(folder, 25)
    return folder


@pytest.fixture(scope="session")
def store(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    build_store(raw, folder, PreprocessSettings(image_size=64))
    return Store(folder)


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)
