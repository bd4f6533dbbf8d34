"""Whether `dvc.lock` says that today's settings and code made the metrics that are here.

`dvc status` cannot tell without the data, so this compares the hashes that the lock holds.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dvc.repo import Repo

from thyroseg.common.paths import LINKS, code_of
from thyroseg.project.stage_inputs import stage_inputs
from thyroseg.settings.resolve import Settings

DECIDING_STAGES = ("fetch", "preprocess", "unpack", "train", "evaluate")


def stale_causes(repo: Repo, settings: Settings, data_path: str) -> list[str]:
    stages = {stage.addressing: stage for stage in repo.index.stages}
    deciding = [stages[name] for name in DECIDING_STAGES]
    # By content, so that an edit to another model's entry, or to a comment, changes nothing.
    wanted = {
        path.as_posix(): hashlib.md5(content, usedforsecurity=False).hexdigest()
        for path, content in stage_inputs(settings).items()
    }
    made = {out.def_path: out.hash_info.value for stage in deciding for out in stage.outs}
    causes = [cause for stage in deciding for cause in _of_stage(stage, wanted, made, data_path)]
    return list(dict.fromkeys(causes))


def _of_stage(
    stage: Any, wanted: dict[str, str], made: dict[str, str], data_path: str
) -> Iterator[str]:
    if not all(out.hash_info for out in stage.outs):
        yield f"dvc.lock has no run of {stage.addressing}"
        return
    if stage.cmd_changed:
        yield f"the command of {stage.addressing} changed"
    unseen = (Path(data_path).absolute(), LINKS.absolute())  # Only where the scans are.
    for dep in stage.deps:
        path, locked = dep.def_path, dep.hash_info.value
        if path in wanted:
            if locked != wanted[path] and Path(path) == code_of(stage.addressing):
                yield f"the code of {stage.addressing} changed"
            elif locked != wanted[path]:
                yield f"params.yaml now gives other {Path(path).stem} settings"
        elif path in made:
            if locked != made[path]:
                yield f"{stage.addressing} has not run since {path} was made again"
        elif Path(dep.fs_path) not in unseen and _changed(dep):
            yield f"{path} changed"
    for out in stage.outs:
        if not out.use_cache and _changed(out):
            yield f"{out.def_path} is not what {stage.addressing} wrote"


def _changed(file: Any) -> bool:
    return not file.exists or bool(file.changed_checksum())
