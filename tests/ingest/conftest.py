import pytest

from tests.builders import audited, places, write_files
from thyroseg.data.folder import fetch_folder, list_samples
from thyroseg.settings.fetch import Choices


@pytest.fixture(autouse=True)
def in_a_project_of_its_own(tmp_path_factory, monkeypatch):
    """`fetch` keeps each scan's split in the folder that it runs in."""
    monkeypatch.chdir(tmp_path_factory.mktemp("project"))
    monkeypatch.delenv("DVC_ROOT", raising=False)


@pytest.fixture
def audit(tmp_path_factory):
    return lambda files, labels=None, **choices: audited(
        write_files(tmp_path_factory.mktemp("scans"), files), labels, **choices
    )


@pytest.fixture
def fetch(tmp_path_factory):
    """Gives each file's place, as `lookup` then prints it."""

    def fetch_files(files):
        root = write_files(tmp_path_factory.mktemp("scans"), files)
        manifest = fetch_folder(tmp_path_factory.mktemp("raw"), root, Choices())
        again = audited(root, None)
        assert (tuple(list_samples(again)), again.fingerprint) == (
            manifest.samples,
            manifest.fingerprint,
        )
        return places(again)

    return fetch_files
