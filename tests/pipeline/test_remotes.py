"""Train here, push, pull there. Neither git nor the remote learns whose scans they are."""

import json
import subprocess

import pytest
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from tests.builders import thyroseg, write_files
from tests.pipeline.shell import run, stages_run


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def remote(request, tmp_path, monkeypatch):
    """Its configuration, and a function that reads all of it."""
    if request.param == "folder":
        root = tmp_path / "remote"
        yield f"url = {root}", lambda: {f: f.read_bytes() for f in root.rglob("*") if f.is_file()}
        return
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    bucket = S3FileSystem(endpoint_url=url, use_listings_cache=False)
    bucket.mkdir("models")
    yield f"url = s3://models/x\nendpointurl = {url}", lambda: bucket.cat(bucket.find("models"))
    server.stop()


def test_another_clone_scores_and_exports_what_was_pushed(
    project, clone, remote, hospital, tmp_path
):
    settings, read_remote = remote
    for folder in (project, clone):
        config = f"[core]\nremote = team\n['remote \"team\"']\n{settings}\n"
        (folder / ".dvc/config.local").write_text(config)
    run(project, "dvc push --run-cache")
    pushed = read_remote()
    assert len(pushed) > 100
    assert [key for key in pushed if b"secret" in (str(key).encode() + pushed[key]).lower()] == []

    away = hospital.rename(tmp_path / "away")
    try:
        run(clone, "dvc pull")
        output = run(clone, "dvc repro --single-item --force evaluate export")
    finally:
        away.rename(hospital)
    assert stages_run(output) == ["evaluate", "export"]
    for made in ("metrics/test.json", "data/model.thyroseg"):
        assert (clone / made).read_bytes() == (project / made).read_bytes()


def test_git_gets_no_name_even_from_scans_inside_the_project(project, hospital):
    files = {f.relative_to(hospital): f.read_bytes() for f in hospital.rglob("*") if f.is_file()}
    write_files(project / "scans", files)
    refused = run(project, "dvc exp run fetch -S data.path=scans", succeeds=False)
    assert "git does not ignore data.path=scans" in refused and stages_run(refused) == ["configure"]

    for entry in (project / "scans").iterdir():
        entry.rename(project / "data/local" / entry.name)
    assert "fetch" in stages_run(run(project, "dvc exp run fetch -S data.path=data/local"))
    run(project, "git add --all")
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(command, cwd=project)
    assert b"dvc.lock" in objects and b"secret" not in objects.lower()


def test_an_id_in_the_metrics_can_be_looked_up(finished, hospital):
    record = json.loads((finished / "metrics/run.json").read_text())
    ids = [image["id"] for image in record["scores"]["test"]["images"]]
    lines = thyroseg("lookup", hospital, *ids).stdout.splitlines()
    assert {tuple(line.split("\t")[1:]) for line in lines} == {
        ("test", f"images/Secret_scan_{seed}.dcm") for seed in range(8)
    }
    assert "has the id nothing" in thyroseg("lookup", hospital, "nothing").stderr
