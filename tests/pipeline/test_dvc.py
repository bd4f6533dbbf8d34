"""The real `dvc`, on a folder of phantoms, in a project made by `thyroseg init`."""

import json
import os
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
import yaml

from tests.builders import phantom, phantom_pairs, thyroseg, write_files
from tests.pipeline.shell import run, stages_run
from thyroseg import load_model, score


def test_repro_gives_a_model_that_learned_and_a_second_only_reads_the_settings(finished):
    metrics = json.loads((finished / "metrics/test.json").read_text())
    # The best that a model blind to its input could do, even knowing these scans' masks.
    truths = np.stack([phantom(seed).nodule for seed in range(8)])
    fixed = max(
        score(np.broadcast_to(truths.sum(0) >= votes, truths.shape), truths)["dice"]
        for votes in range(1, 9)
    )
    assert metrics["images"] == 8 and metrics["dice"] > fixed + 0.1
    assert stages_run(run(finished, "dvc repro")) == ["configure"]
    assert run(finished, "git status --porcelain") == ""


def test_git_gets_charts_and_metrics_but_no_scan_and_no_local_path(finished):
    tracked = run(finished, "git ls-files").splitlines()
    assert {
        "plots/learning_curves.png",
        "metrics/run.json",
        "dvc.lock",
        "thyroseg-splits.csv",
    } <= set(tracked)
    assert (finished / "plots/dvc-owned-gallery/test.png").exists()
    assert [name for name in tracked if name.startswith(("data/", "plots/dvc-owned-gallery"))] == [
        "data/local/.gitkeep"
    ]
    assert [
        name for name in tracked if bytes(finished.parent) in (finished / name).read_bytes()
    ] == []


def test_the_exported_bundle_scores_as_evaluate_did(finished, tmp_path):
    write_files(tmp_path, phantom_pairs(range(8)))  # The test split.
    thyroseg(
        "predict",
        tmp_path / "images",
        "--out",
        tmp_path / "out",
        "--model",
        finished / "data/model.thyroseg",
    )
    scored = json.loads(
        thyroseg("score", tmp_path / "out/masks", tmp_path / "masks", "--json").stdout
    )
    evaluated = json.loads((finished / "metrics/test.json").read_text())
    assert evaluated.keys() - scored.keys() == {"auc", "patients"} and evaluated["patients"] == 4
    # `evaluate` scores the float weights, and the bundle states the score of its int8 ones.
    stated = load_model(finished / "data/model.thyroseg").description.scores["test"]
    assert scored["dice"] == pytest.approx(stated["dice"], abs=1e-4)
    assert scored["dice"] == pytest.approx(evaluated["dice"], abs=0.001)


def test_another_loss_reruns_from_training_on_and_shows_in_the_diffs(project):
    output = run(project, "dvc exp run -S loss=dice -S evaluate.test=false")
    assert sorted(stages_run(output)) == [
        "configure",
        "evaluate",
        "export",
        "plot",
        "train",
        "unpack",
    ]
    assert "overrides: loss=dice" in output
    assert json.loads((project / "metrics/test.json").read_text()) == {}
    change = json.loads(run(project, "dvc metrics diff --json"))["metrics/summary.json"]["val.dice"]
    whole = json.loads(run(project, "dvc metrics diff --json --targets metrics/val.json"))
    assert whole["metrics/val.json"]["dice"] == change
    assert change["diff"] == pytest.approx(change["new"] - change["old"]) and change["diff"] != 0
    for command, revisions in (("show", {"workspace"}), ("diff", {"workspace", "HEAD"})):
        run(project, f"dvc plots {command}")
        page = (project / "dvc_plots/index.html").read_text()
        assert set(re.findall(r'"rev": "(\w+)"', page)) == revisions
        assert "val_dice" in page and "learning_curves.png" in page


def test_a_bad_setting_stops_before_any_data_is_touched(project):
    output = run(project, "dvc exp run -S model=swin -S data.label=2", succeeds=False)
    assert stages_run(output) == ["configure"]
    assert "error: model=swin: choose from compact" in output and "Traceback" not in output


@pytest.mark.parametrize("folder", ["data/raw", "data/processed"])
def test_scans_survive_in_any_folder_that_a_user_would_choose(clone, hospital, folder):
    shutil.copytree(hospital, clone / folder)
    assert "preprocess" in stages_run(run(clone, f"dvc exp run preprocess -S data.path={folder}"))
    assert not subprocess.run(["diff", "-r", hospital, clone / folder]).returncode


@pytest.mark.slow
def test_changes_behind_linked_folders_are_seen(clone, tmp_path):
    def scans_fetched():
        found = re.search(r"usable scans: (\d+)", run(clone, "dvc repro fetch"))
        return found and int(found[1])

    params = yaml.safe_load((clone / "params.yaml").read_text())
    params["data"] |= {"path": "data/local", "patient_folder": "none"}
    (clone / "params.yaml").write_text(yaml.safe_dump(params))
    (clone / "data/local/a").symlink_to(write_files(tmp_path / "a", phantom_pairs(range(50, 62))))
    assert (scans_fetched(), scans_fetched()) == (12, None)
    write_files(tmp_path / "a", phantom_pairs([62]))
    assert scans_fetched() == 13
    (clone / "data/local/b").symlink_to(write_files(tmp_path / "b", phantom_pairs([63])))
    assert scans_fetched() == 14


def test_a_killed_run_resumes_to_the_same_weights(project):
    weights = project / "data/dvc-owned/model/weights/best.safetensors"
    unbroken = weights.read_bytes()
    shutil.rmtree(project / ".dvc/cache")  # DVC would restore the finished run from it.
    command = "dvc repro --single-item train"
    with subprocess.Popen(
        command.split(), cwd=project, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as dvc:
        assert any(line.startswith("epoch 2/") for line in dvc.stdout)
        os.killpg(dvc.pid, signal.SIGKILL)
    assert not weights.exists()
    output = run(project, command)
    assert "resuming after epoch" in output and "epoch 1/" not in output
    assert weights.read_bytes() == unbroken


def test_another_library_version_is_not_run_under_the_old_pin(project):
    (project / "thyroseg-version.txt").write_text("0.0.1\n")
    assert "says 0.0.1, but thyroseg" in run(project, "dvc repro", succeeds=False)


def test_init_leaves_a_folder_in_use_alone(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    result = thyroseg("init", tmp_path)
    assert result.exit_code == 1 and "not an empty folder" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
