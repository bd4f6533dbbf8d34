"""What each stage depends on. `make lint` checks who may import what."""

import subprocess
import sys

import grimp
import pytest
import yaml

from tests.builders import ROOT
from thyroseg.common import paths
from thyroseg.common.stage_code import list_code
from thyroseg.project.stage_inputs import LATER_STAGES

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


def modules_of(stage, network="compact"):
    return {
        line.split()[1] for line in list_code(stage, [f"thyroseg.networks.{network}"]).splitlines()
    }


def without_packages(modules):
    return {name for name in modules if (ROOT / f"{name.replace('.', '/')}.py").exists()}


def test_every_stage_watches_the_list_of_its_code():
    assert list(STAGES) == ["configure", *LATER_STAGES]
    for stage in LATER_STAGES:
        assert paths.code_of(stage).as_posix() in STAGES[stage]["deps"]


@pytest.mark.parametrize("stage", LATER_STAGES)
def test_a_stages_list_is_what_an_import_graph_finds(stage):
    graph = grimp.build_graph("thyroseg", "stages", cache_dir=None)
    starts = {f"stages.{stage}"}
    if stage in ("train", "evaluate", "export"):
        starts.add("thyroseg.networks.swin_attn")
    expected = starts.union(*map(graph.find_upstream_modules, starts))
    assert without_packages(modules_of(stage, "swin_attn")) == without_packages(expected)


def test_the_list_holds_every_module_that_training_really_loads():
    code = (
        "import sys, stages.train, thyroseg.networks.compact;"
        "print(*(name for name in sys.modules if name.startswith(('thyroseg.', 'stages.'))))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    # Importing any of the library runs `thyroseg/__init__.py`, which reads the version.
    assert without_packages(loaded) - {"thyroseg.common.version"} == without_packages(
        modules_of("train")
    )
    assert {"thyroseg.common.frozen", "thyroseg.common.paths"} <= modules_of("train")


def test_the_files_that_train_names_itself_are_on_its_list():
    named = [dep.replace("${model}", "compact") for dep in STAGES["train"]["deps"]]
    code = [ROOT / dep for dep in named if not dep.startswith("data/")]
    files = {file for dep in code for file in (dep.glob("[!_]*.py") if dep.is_dir() else [dep])}
    listed = {ROOT / f"{name.replace('.', '/')}.py" for name in modules_of("train")}
    assert files and files <= listed


def test_dvc_deletes_only_what_no_user_would_have_made():
    """Of folders, that is. The single files are named for what the pipeline puts in them."""
    outs = [out for stage in STAGES.values() for out in stage["outs"] if isinstance(out, str)]
    assert [out for out in outs if "dvc-owned" not in out] == ["data/model.thyroseg"]
    declared = [
        paths.RAW,
        paths.PROCESSED,
        paths.PREDICTIONS,
        paths.GALLERY,
        paths.UNPACKED,
        paths.LINKS.parent,
    ]
    assert {path.as_posix() for path in declared} <= set(outs)


def test_what_must_start_fast_imports_no_torch():
    modules = (
        "stages.configure, stages.fetch, stages.preprocess, stages.unpack, stages.plot, "
        "thyroseg.cli, "
        "thyroseg.evaluation.folder_scores, thyroseg.data.folder, "
        "thyroseg.outputs.batch, thyroseg.web.server, thyroseg.evaluation.masks"
    )
    code = f"import sys, {modules}; print(sorted({{'torch', 'dvc'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
