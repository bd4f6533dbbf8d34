"""`thyroseg distil`: the shipped models' recipe, as one DVC experiment for each model."""

import shlex
import subprocess
from pathlib import Path

from dvc.api import DVCFileSystem

from thyroseg.bundle.archive import read_bundle
from thyroseg.common.atomic import atomic_file
from thyroseg.common.dvc_command import DVC, dvc_environment, experiment_name
from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import BUNDLE, DISTILLED, PARAMS
from thyroseg.common.yaml_files import parse_yaml
from thyroseg.evaluation.summary import word_headline
from thyroseg.settings.params import read_params, with_overrides
from thyroseg.settings.resolve import resolve
from thyroseg.studies.definition import DATA, Overrides, read_definition
from thyroseg.studies.overrides import as_options, for_a_copy, with_resets


class ShippedRecipe(Frozen):
    every: Overrides
    every_teacher: Overrides
    teachers: dict[str, Overrides]
    students: dict[str, Overrides]


def distil(assignments: list[str], dry_run: bool) -> None:
    """A second call goes on where the first stopped, as DVC's cache has each finished stage."""
    experiments = _experiments(dict(map(_parsed, assignments)))
    if dry_run:
        for name, arguments in experiments.items():
            print(f"{shlex.join(['dvc', *arguments])}  # gives {_bundle_of(name).as_posix()}")
        return
    for name, arguments in experiments.items():
        _run(name, arguments)
    for name in experiments:
        scores = read_bundle(_bundle_of(name)).description.scores
        dices = ", ".join(f"{split} {word_headline(each)}" for split, each in scores.items())
        print(f"{_bundle_of(name)}: {dices}")


def _experiments(given: Overrides) -> dict[str, list[str]]:
    """Each one's arguments of `dvc`. All are checked before the first runs."""
    if "train.teachers" in given:
        raise UserError("-S train.teachers: distil trains its own; use `dvc exp run` with yours")
    recipe, params = read_definition(ShippedRecipe, DATA / "shipped.yaml"), read_params(PARAMS)
    teachers = {name: recipe.every_teacher | own for name, own in recipe.teachers.items()}
    taught = {"train.teachers": [_bundle_of(name).as_posix() for name in teachers]}
    experiments = {}
    for name, own in (teachers | recipe.students).items():
        overrides = with_resets(recipe.every | own | given, params)
        settings = resolve(with_overrides(params, overrides))
        overrides |= for_a_copy(settings.fetch.path)
        # A temporary copy leaves the workspace's params.yaml and outputs alone.
        arguments = ["exp", "run", "--temp", "export"]
        if name in recipe.students:
            overrides |= taught
            arguments += ["--copy-paths", DISTILLED.as_posix()]
        experiments[name] = [*arguments, *as_options(overrides)]
    return experiments


def _run(name: str, arguments: list[str]) -> None:
    experiment = experiment_name(name)
    if subprocess.run([*DVC, *arguments, "--name", experiment], env=dvc_environment()).returncode:
        raise UserError(f"{name} failed, as above; the same command goes on from there")
    content = DVCFileSystem(rev=experiment).read_bytes(f"/{BUNDLE.as_posix()}")
    with atomic_file(_bundle_of(name)) as partial:
        partial.write_bytes(content)


def _bundle_of(name: str) -> Path:
    return DISTILLED / f"{name}.thyroseg"


def _parsed(assignment: str) -> tuple[str, object]:
    key, _, text = assignment.lstrip("+").partition("=")
    value = parse_yaml(text, f"-S {assignment}")
    if value is None:
        raise UserError(f"-S {assignment}: give a key and its value, as in train.epochs=3")
    return key, value
