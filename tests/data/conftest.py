import pytest

from tests.builders import write_files
from thyroseg.ingest.source import audit_folder


@pytest.fixture(autouse=True)
def in_a_project_of_its_own(tmp_path_factory, monkeypatch):
    """`fetch` keeps each scan's split in the folder that it runs in."""
    monkeypatch.chdir(tmp_path_factory.mktemp("project"))
    monkeypatch.delenv("DVC_ROOT", raising=False)


@pytest.fixture
def audit(tmp_path_factory):
    return lambda files, labels=None: audit_folder(
        write_files(tmp_path_factory.mktemp("scans"), files), labels
    )
