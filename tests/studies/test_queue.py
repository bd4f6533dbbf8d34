"""A study on phantoms, through DVC's real queue."""

import csv
import os
import signal
import subprocess
import time

import pytest
import yaml

from tests.builders import ATTO, params_with
from tests.pipeline.shell import ENVIRONMENT, run

SMALL = {"train.image_size": 64, "train.pretrained": False, "train.epochs": 2}
ROWS = [
    {"label": "first", "set": SMALL | {"loss": "dice"}},
    {"label": "second", "set": SMALL | {"train.epochs": 8}},
    # Offline, its weights cannot be had.
    {"label": "broken", "set": {"train.image_size": 64, "models.compact.encoder": "resnet18.none"}},
    {"label": "first again", "set": SMALL | {"loss": "dice", "train.seed": 0}},
]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def heed_ctrl_c():
    """Tests that a shell started in the background ignore it, and so would their children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.slow
def test_a_study_is_stopped_goes_on_and_reports_a_failure(tmp_path):
    run(tmp_path, "thyroseg init project")
    project, records = tmp_path / "project", tmp_path / "project/metrics/runs"
    small = {"data.dataset": "phantom", "data.phantoms": 20, "models.compact.encoder": ATTO}
    params = yaml.safe_dump(params_with(small))
    (project / "params.yaml").write_text(params)
    (project / "studies").mkdir()
    study = {"title": "Tiny", "rows": ROWS, "reference": "first", "extras": "masks"}
    (project / "studies/tiny.yaml").write_text(yaml.safe_dump(study))

    command, env = ["thyroseg", "study", "tiny", "--budget", "cpu"], os.environ | ENVIRONMENT
    with subprocess.Popen(
        command, cwd=project, env=env, stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as process:
        wait_for(lambda: any(records.glob("*.json")) or process.poll() is not None)
        wait_for(lambda: any(project.glob(".resume/*/state.pt")) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        assert process.stdout.read().startswith(b"runs to do: 3,")
    assert process.returncode == 130
    (first,) = records.iterdir()
    written = first.stat().st_mtime_ns

    output = run(project, "thyroseg study tiny --budget cpu", succeeds=False)
    assert "runs to do: 2," in output and "weights of resnet18.none cannot be had" in output
    assert first.stat().st_mtime_ns == written
    logs = [log.read_text() for log in project.glob(".dvc/tmp/exps/run/*/*.out")]
    assert sum("resuming after epoch" in log for log in logs) == 1
    assert (project / "params.yaml").read_text() == params
    assert (project / "data/studies/cpu/tiny-figure06.png").exists()
    table = project / "metrics/tables/cpu/tiny.csv"
    rows = list(csv.DictReader(table.open()))
    assert [row["status"] for row in rows] == ["done", "done", "failed", "done"]
    assert rows[0]["runs"] == rows[3]["runs"] != rows[1]["runs"]
    assert [row["images_seen"] for row in rows] == ["24", "96", "", "24"]
    assert "| broken | failed |" in table.with_suffix(".md").read_text()

    run(project, "git add --all")
    run(project, "git commit --message tiny")
    run(tmp_path, "git clone project clone")
    run(tmp_path / "clone", "git rm -r metrics/tables")
    run(tmp_path / "clone", "thyroseg study tiny --budget cpu --no-run")
    assert (tmp_path / "clone" / table.relative_to(project)).read_text() == table.read_text()
