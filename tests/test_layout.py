"""The rules on who may import what, and that dvc.yaml knows of it."""

import ast
import subprocess
import sys

import pytest
import yaml

from tests.builders import ROOT
from thyroseg import paths

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
# They move data and report progress, and cannot change a result.
PLUMBING = {"thyroseg", "stages.command"} | {
    f"thyroseg.{name}" for name in ("atomic", "errors", "frozen", "parallel", "paths", "progress")
}
# Stages see what `configure` made of these, in its settings files.
SETTINGS = {f"thyroseg.{name}.settings" for name in ("models", "training", "scoring", "sources")}
# Imported for a type or by another function of a shared module, but never run by that stage.
UNUSED = {
    "train": {
        f"thyroseg.scans.{name}" for name in ("area", "lettering", "likeness", "shapes", "tissue")
    }
}


def file_of(module):
    return ROOT / (module.replace(".", "/") + ".py")


def imported_by(module, seen):
    if module not in seen and module not in PLUMBING and file_of(module).exists():
        seen.add(module)
        for node in ast.walk(ast.parse(file_of(module).read_text())):
            if isinstance(node, ast.ImportFrom) and node.module != "stages":
                for name in (node.module, *(f"{node.module}.{n.name}" for n in node.names)):
                    imported_by(name, seen)
    return seen


@pytest.mark.parametrize(
    "stage", [name for name in STAGES if not STAGES[name].get("always_changed")]
)
def test_a_stage_depends_on_the_code_that_it_imports_and_no_other(stage):
    modules = imported_by(f"stages.{stage}", set())
    if "thyroseg.models.segmenter" in modules:
        imported_by("thyroseg.models.compact", modules)
    deps = [ROOT / dep.replace("${model}", "compact") for dep in STAGES[stage]["deps"]]
    code = [dep for dep in deps if not dep.is_relative_to(ROOT / "data")]
    code = [dep for dep in code if dep.suffix != ".thyroseg" and dep.name != "${data.path}"]
    code = [dep for dep in code if dep.relative_to(ROOT).parts[0] not in ("metrics", "bundles")]
    needed = modules - UNUSED.get(stage, set()) - SETTINGS
    assert {m for m in needed if not any(map(file_of(m).is_relative_to, code))} == set()
    assert [d for d in code if not any(file_of(m).is_relative_to(d) for m in modules)] == []


def test_dvc_deletes_only_what_no_user_would_have_made():
    """Of folders, that is. The single files are named for what the pipeline puts in them."""
    outs = [out for stage in STAGES.values() for out in stage["outs"] if isinstance(out, str)]
    assert [out for out in outs if "dvc-owned" not in out] == ["data/model.thyroseg"]
    declared = [paths.RAW, paths.PROCESSED, paths.PREDICTIONS, paths.GALLERY, paths.LINKS]
    assert {path.as_posix() for path in declared} <= set(outs)


def test_what_must_start_fast_imports_no_torch():
    modules = (
        "stages.configure, stages.fetch, stages.preprocess, stages.plot, thyroseg.cli, "
        "thyroseg.inference.folder_scores, thyroseg.sources.folder.source, "
        "thyroseg.inference.batch, thyroseg.inference.server, thyroseg.scoring.folders"
    )
    code = f"import sys, {modules}; print(sorted({{'torch', 'dvc'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
