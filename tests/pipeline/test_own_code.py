"""A project's own model and loss, and a cross-validated study of them, through the real DVC."""

import csv
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.builders import ROOT, settings_with, write_files
from tests.pipeline.shell import run, stages_run
from thyroseg import UserError
from thyroseg.networks.segmenter import build_network
from thyroseg.settings.params import read_params, with_overrides
from thyroseg.settings.resolve import resolve
from thyroseg.studies.definition import read_study
from thyroseg.studies.runs import runs_by_row

# The guide's own examples, by the file that each one's first line names.
GUIDE = (ROOT / "docs/own-research.md").read_text()
OWN = {name: code for code, name in re.findall(r"```py\n(# (own/\w+\.py)\n.*?)```", GUIDE, re.S)}
ENTRIES = {
    "losses": {"tversky": {"beta": 0.7}},
    "models": {"plain_net": {"recipe": "quick", "widths": [4, 8]}},
}


def make_it_mine(project, **sections):
    write_files(project, OWN)
    params = yaml.safe_load((project / "params.yaml").read_text())
    params |= {"model": "plain_net", "loss": "tversky"}
    for name, values in (ENTRIES | sections).items():
        params[name].update(values)
    (project / "params.yaml").write_text(yaml.safe_dump(params))


@pytest.mark.slow
def test_a_study_cross_validates_own_code_and_its_bundles_make_an_ensemble(project, hospital):
    make_it_mine(project, train={"epochs": 2, "milestones": "auto"}, export={"quantise": False})
    table = shutil.copytree(hospital, project / "data/local", dirs_exist_ok=True) / "patients.csv"
    table.write_text(re.sub(r",(val|train)$", ",", table.read_text(), flags=re.M))
    (project / "thyroseg-splits.csv").unlink()
    study = {"title": "Mine", "folds": [1, 2], "metrics": ["dice", "hd95"]}
    study["rows"] = [{"label": "Two levels", "set": {"data.path": "data/local"}}]
    write_files(project, {"studies/mine.yaml": yaml.safe_dump(study)})
    assert "git add own/plain_net.py" in run(project, "thyroseg study mine", succeeds=False)

    run(project, "git add own")
    run(project, "thyroseg study mine --export")
    records = [json.loads(path.read_text()) for path in project.glob("metrics/runs/plain_net-*")]
    assert [r["settings"]["train"]["recipe"]["loss_options"] for r in records] == [
        {"beta": 0.7}
    ] * 2
    folds = [
        [
            2 * s["overlap_px"] / (s["true_px"] + s["predicted_px"])
            for s in r["scores"]["val"]["images"]
        ]
        for r in records
    ]
    (row,) = csv.DictReader((project / "metrics/tables/own/mine-validation.csv").open())
    means = list(map(np.mean, folds))
    assert [float(row[key]) for key in ("dice", "dice_sd", "dice_out_of_fold")] == pytest.approx(
        [np.mean(means), np.std(means, ddof=1), np.concatenate(folds).mean()], abs=2e-5
    )
    assert "hd95, out of fold" in (project / "metrics/tables/own/mine.md").read_text()

    bundles = sorted(project.glob("bundles/studies/mine/two_levels/*"))
    assert [path.stem for path in bundles] == ["fold1", "fold2"]
    run(project, "thyroseg ensemble --out both.thyroseg", *bundles)
    output = run(project, "thyroseg evaluate data/local --model both.thyroseg")
    tested = records[0]["scores"]["test"]["metrics"]["images"]
    assert re.search(rf"images +{tested}\n", output)


def test_dvc_reruns_for_the_own_files_and_options_that_a_run_uses(project):
    make_it_mine(project, train={"epochs": 1, "milestones": "auto"})
    assert "plain_net, 0.0 M parameters" in run(project, "dvc repro train")
    write_files(project, {"own/unused.py": "x = 1"})
    assert "train" not in stages_run(run(project, "dvc repro train"))
    write_files(project, {"own/tversky.py": OWN["own/tversky.py"] + "\nEDITED = True\n"})
    assert "train" in stages_run(run(project, "dvc repro train"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    for name in ("params.yaml", "recipes.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    make_it_mine(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in [name for name in sys.modules if name.partition(".")[0] == "own"]:
        del sys.modules[name]


def test_options_of_any_type_arrive_as_they_were_written(here):
    options = "{recipe: quick, rate: 1e-5, name: a, nested: {b: [1, null, true]}}"
    text = re.sub(
        r"(?s)  plain_net:.*?(?=\n  \w)",
        f"  plain_net: {options}",
        Path("params.yaml").read_text(),
    )
    Path("params.yaml").write_text(text)
    network = resolve(read_params(Path("params.yaml"))).train.network
    assert network.own_options == {"rate": 1e-5, "name": "a", "nested": {"b": [1, None, True]}}
    with pytest.raises(UserError, match=r"own/plain_net.py: build does not fit params.yaml"):
        build_network(network)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x = 1", r"needs a function build\(channels, image_size"),
        (
            "import torch\ndef build(c, s, widths): return torch.nn.Conv2d(c, 2, 1)",
            r"gives \(2, 2, 192",
        ),
    ],
)
def test_a_model_that_breaks_the_contract_is_one_line(here, code, cause):
    write_files(here, {"own/plain_net.py": code})
    with pytest.raises(UserError, match=cause):
        build_network(resolve(read_params(Path("params.yaml"))).train.network)


def test_an_own_study_keeps_the_projects_settings_and_follows_its_code(here):
    def first_run(budget):
        params = with_overrides(read_params(Path("params.yaml")), {"train.lr": 0.003})
        return runs_by_row(read_study("mine"), budget, params)["a"][0]

    write_files(here, {"studies/mine.yaml": "title: x\nrows: [{label: a, set: {train.seed: 1}}]"})
    own = first_run("own")
    assert (own.settings.train.recipe.lr, own.overrides) == (0.003, {"train.seed": 1})
    assert first_run("cpu").settings.train.network.encoder.startswith("convnext_atto")
    name = own.name
    write_files(here, {"own/plain_net.py": OWN["own/plain_net.py"] + "\nEDITED = True\n"})
    assert first_run("own").name != name


def test_own_names_that_could_mislead_are_refused(here):
    with pytest.raises(UserError, match=r"losses.focal has no file own/focal.py"):
        settings_with({"losses": {"focal": {}}})
    write_files(here, {"own/unet.py": ""})
    with pytest.raises(UserError, match="has the name of a built-in model"):
        settings_with({"model": "unet"})


def test_dvcs_table_has_a_column_for_a_recipes_field_only_once_it_is_changed(tmp_path):
    run(tmp_path, "thyroseg init project")
    project = tmp_path / "project"
    run(project, "dvc exp run configure -S ++recipes.quick.augment.zoom=0.3")
    augment = json.loads((project / "data/dvc-owned/settings/train.json").read_text())["recipe"][
        "augment"
    ]
    assert (augment["zoom"], augment["shift"]) == (0.3, 0.07)
    header = run(project, "dvc exp show --csv").splitlines()[0].split(",")
    assert [key for key in header if key.startswith("recipes.")] == ["recipes.quick.augment.zoom"]
    assert "recipes=quik: choose from" in run(
        project, "dvc exp run configure -S ++recipes.quik.lr=0.1", succeeds=False
    )
