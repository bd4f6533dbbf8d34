import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file

from tests.builders import phantom_pairs, thyroseg, write_files
from tests.pipeline.shell import run
from thyroseg.bundle.archive import read_bundle
from thyroseg.bundle.weights import read_float_constants
from thyroseg.scan_area.sketch import BYTES

AVERAGED, START = Path("data/averaged.thyroseg"), Path("bundles/first.thyroseg")


def refusal():
    result = thyroseg("average")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    return line


def test_a_fine_tuned_run_is_averaged_with_its_start(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    shutil.copy("data/model.thyroseg", START)
    params = yaml.safe_load(Path("params.yaml").read_text())
    params["train"].update(init_from=str(START), epochs=1, milestones=[1], lr=0.005)
    params["export"]["quantise"] = False
    Path("params.yaml").write_text(yaml.safe_dump(params))
    run(project, "dvc repro evaluate")
    changed = run(project, "git diff")

    assert thyroseg("average", "--start-share", 0.4).exit_code == 0
    description = read_bundle(AVERAGED).description
    start, averaged = (read_float_constants(read_bundle(path).graph) for path in (START, AVERAGED))
    tuned = load_file("data/dvc-owned/model/weights/best.safetensors")
    for name, values in tuned.items():
        if values.dtype == np.float32:
            expected = 0.4 * start[f"segmenter.{name}"] + 0.6 * values
            np.testing.assert_allclose(averaged[f"segmenter.{name}"], expected, 1e-5, 1e-6)
    assert abs(tuned["network.head.weight"] - start["segmenter.network.head.weight"]).max() > 1e-4

    validation = write_files(tmp_path / "val", phantom_pairs(range(8, 14)))
    scored = json.loads(thyroseg("evaluate", validation, "--model", AVERAGED, "--json").stdout)
    assert description.scores.keys() == {"val"}
    assert description.scores["val"]["dice"] == pytest.approx(scored["dice"], abs=0.001)
    assert run(project, "git diff") == changed

    assert read_bundle(AVERAGED).trained_on == read_bundle(START).trained_on
    assert len(read_bundle(START).trained_on) == 26 * BYTES

    START.write_bytes(START.read_bytes() + b"\0")
    assert "has changed since the last run" in refusal()


def test_a_run_without_a_start_is_refused(finished, monkeypatch):
    monkeypatch.chdir(finished)
    assert "no train.init_from" in refusal() and not AVERAGED.exists()


def test_a_record_without_its_weights_is_refused(clone, monkeypatch):
    monkeypatch.chdir(clone)
    assert "not those of one finished run" in refusal()
