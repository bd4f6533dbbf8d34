import json

import pytest
import yaml

from tests.builders import ROOT, thyroseg
from tests.pipeline.shell import run


@pytest.fixture
def check(clone, monkeypatch):
    monkeypatch.chdir(clone)
    return lambda *arguments: thyroseg("check", *arguments or ["HEAD"])


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(json.dumps(content) if path.suffix == ".json" else yaml.safe_dump(content))


def commit_as_base(clone, dice_change):
    """Leaves the real metrics in the workspace, over a commit whose Dice is another."""
    file = clone / "metrics/val.json"
    real = file.read_bytes()
    edit(file, lambda metrics: metrics.update(dice=round(metrics["dice"] + dice_change, 5)))
    run(clone, "git commit --all --message base")
    file.write_bytes(real)


def test_this_repository_passes(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = thyroseg("check", "HEAD")
    assert result.exit_code == 0, result.output


def test_a_fall_fails_only_past_the_tolerance(clone, check):
    commit_as_base(clone, 0.02)
    failed = check()
    assert failed.exit_code == 1 and "fell by 0.02, more than 0.01" in failed.stderr
    assert any(
        line.startswith("| metrics/val.json") and "| dice " in line and "-0.02" in line
        for line in failed.stdout.splitlines()
    )
    assert check("HEAD", "--tolerance", 0.02).exit_code == 0


@pytest.mark.parametrize(
    ("base", "now", "cause"),
    [
        (4, 20, "false alarms rose from 4 of 84 to 20 of 84, by more than 10%"),
        (4, None, "this run has none; set HEALTHY_PATH"),
        (4, 9, ""),
        (None, 20, ""),
    ],
)
def test_more_false_alarms_fail(clone, check, base, now, cause):
    def count(alarms):
        def change(metrics):
            for key in ("false_alarms", "healthy_scans", "strip_alarms", "strips"):
                metrics.pop(key, None)
            metrics.update({} if alarms is None else {"false_alarms": alarms, "healthy_scans": 84})

        edit(clone / "metrics/val.json", change)

    count(base)
    run(clone, "git commit --all --message base")
    count(now)
    causes = check().stderr
    assert cause in causes and ("false alarms" in causes) == bool(cause)


def test_a_rise_passes_as_does_an_edit_that_changes_no_setting(clone, check, hospital, tmp_path):
    commit_as_base(clone, -0.1)
    edit(clone / "params.yaml", lambda params: params["recipes"]["gong"].update(lr=0.5))
    away = hospital.rename(tmp_path / "away")
    try:
        result = check()
    finally:
        away.rename(hospital)
    assert result.exit_code == 0 and "**Passed.**" in result.stdout


def commit_other_record(clone, change):
    file = clone / "metrics/run.json"
    real = file.read_bytes()
    record = json.loads(real)
    change(record)
    file.write_text(json.dumps(record))
    run(clone, "git commit --all --message base")
    file.write_bytes(real)


def renamed(record):
    for image in record["scores"]["val"]["images"][1:]:
        image["id"] += "0"


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["settings"]["train"].update(fold=1),
        lambda record: record["data"].update(dataset="tn3k"),
        renamed,
    ],
    ids=["fold", "data set", "other scans"],
)
def test_metrics_of_other_scans_fail(clone, check, change):
    commit_other_record(clone, change)
    result = check()
    assert result.exit_code == 1 and "validated on different scans" in result.stderr


def test_added_scans_cannot_hide_a_fall_on_the_others(clone, check):
    def perfect_on_fewer(record):
        images = record["scores"]["val"]["images"]
        del images[0]
        for image in images:
            image["predicted_px"] = image["overlap_px"] = image["true_px"]

    commit_other_record(clone, perfect_on_fewer)
    result = check()
    assert result.exit_code == 1 and "on the 5 scans that both scored: 1.0 to" in result.stdout


def retrained_without_scoring(lock):
    lock["stages"]["train"]["outs"][-1]["md5"] = "0" * 32 + ".dir"


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("params.yaml", lambda p: p["train"].update(seed=1), "other train settings"),
        ("params.yaml", lambda p: p["evaluate"].update(threshold=0.4), "other evaluate settings"),
        ("params.yaml", lambda p: p["data"].update(path="/elsewhere"), "other fetch settings"),
        ("metrics/val.json", lambda m: m.update(dice=0.99), "not what evaluate wrote"),
        ("metrics/val.json", lambda m: m.pop("dice"), "has no Dice here"),
        ("dvc.lock", retrained_without_scoring, "evaluate has not run since data/dvc-owned/model"),
        ("dvc.lock", lambda lock: lock["stages"].pop("train"), "no run of train"),
        ("dvc.yaml", lambda d: d["stages"]["train"].update(cmd="true"), "command of train"),
        ("stages/train.py", "# edited\n", "stages/train.py changed"),
        ("stages/command.py", "# edited\n", "the code of fetch changed"),
        ("metrics/test.json", None, "metrics/test.json is not what"),
    ],
)
def test_missing_or_stale_metrics_fail(clone, check, file, change, cause):
    if callable(change):
        edit(clone / file, change)
    elif change:
        (clone / file).write_text(change)
    else:
        (clone / file).unlink()
    result = check()
    assert result.exit_code == 1 and cause in result.stderr and cause in result.stdout


@pytest.mark.parametrize(
    ("base", "cause"), [("HEAD~1", "no Dice at the base"), ("nowhere", "no commit nowhere")]
)
def test_a_base_without_metrics_fails(check, base, cause):
    result = check(base)
    assert result.exit_code == 1 and cause in result.stderr


def test_another_release_than_the_projects_does_not_judge_it(clone, check):
    (clone / "thyroseg-version.txt").write_text("9\n")
    result = check()
    assert result.exit_code == 1 and "thyroseg-version.txt says 9" in result.stderr


def test_the_workflows_last_step_fills_the_summary_and_keeps_the_exit_code(clone, tmp_path):
    workflow = yaml.safe_load((clone / ".github/workflows/metrics.yml").read_text())
    step = workflow["jobs"]["check"]["steps"][-1]["run"]
    commit_as_base(clone, 0.05)
    run(clone, "git commit --all --message worse")
    summary = tmp_path / "summary"
    # The options are those that GitHub gives to `shell: bash`.
    env = {"GITHUB_STEP_SUMMARY": str(summary)}
    run(clone, "bash -eo pipefail -c", step, succeeds=False, env=env)
    assert "fell by 0.05" in summary.read_text() and "| metrics/val.json" in summary.read_text()
