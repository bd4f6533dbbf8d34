from pathlib import Path

import pytest

from tests.pipeline.shell import run, stages_run

STAGES = ("configure", "fetch", "preprocess", "unpack", "train", "evaluate", "plot", "export")
RESULTS = (
    "data/dvc-owned/raw/manifest.json",
    "data/dvc-owned/model/weights/best.safetensors",
    "data/model.thyroseg",
    "metrics/per_image.csv",
    "plots/dice_by_size.png",
)


def state_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full_disk"])
def test_a_stage_that_is_struck_runs_again_to_the_same_end(fault, clone, finished, hospital):
    before, struck = state_of(hospital), []
    for stage in STAGES:
        env = {"FAULT": f"{stage} {fault}", "PYTHONPATH": str(Path(__file__).with_name("faults"))}
        output = run(clone, "dvc repro", succeeds=False, env=env)
        assert stages_run(output) == list(dict.fromkeys(["configure", *struck, stage]))
        assert "Traceback" not in output
        assert ("error: [Errno 28] No space left" in output) == (fault == "full_disk")
        struck = [stage]
    assert stages_run(run(clone, "dvc repro")) == ["configure", *struck]
    for result in RESULTS:
        assert (clone / result).read_bytes() == (finished / result).read_bytes(), result
    assert state_of(hospital) == before
