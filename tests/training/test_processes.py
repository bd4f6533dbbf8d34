import json
import multiprocessing
import os
import socket
import tempfile
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.builders import small_settings
from tests.training.spy import fail_in_the_second_process, train_and_tell
from thyroseg.common.errors import UserError
from thyroseg.settings.train import Parallelism
from thyroseg.training.log import locate_weights
from thyroseg.training.processes import run_in_processes

# Batches of 6, 5 and 5, so that two processes get unequal shares.
SHORT = {
    "train.epochs": 2,
    "train.batch_size": 6,
    "recipes.quick.optimizer": "sgd",
    "train.lr": 0.1,
    "recipes.quick.cpu_bf16": False,  # Its rounding would hide a small difference.
    "recipes.quick.augment.nodule_free": 0.3,  # The processes get unlike numbers of empty masks.
}


def with_three_validation_scans(store):
    fold = store.index.folds[0]
    index = store.index.model_copy(
        update={"folds": (fold.model_copy(update={"val": fold.val[:3]}),)}
    )
    return SimpleNamespace(index=index, samples=np.array(store.samples))


def on_two_machines(work, parallelism):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "NODE_RANK": "1"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (env | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}).items():
            patch.setenv(name, value)
        context = multiprocessing.get_context("spawn")
        other = context.Process(target=run_in_processes, args=(work, parallelism))
        other.start()
        os.environ["NODE_RANK"] = "0"
        log = run_in_processes(work, parallelism)
    other.join()
    assert other.exitcode == 0
    return log


@pytest.mark.parametrize(
    ("setting", "launch"),
    [
        ("train.processes", run_in_processes),
        pytest.param("train.machines", on_two_machines, marks=pytest.mark.slow),
    ],
)
def test_two_processes_train_as_one_does(store, tmp_path, monkeypatch, setting, launch):
    (scratch := tmp_path / "a folder 100%").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    odd = with_three_validation_scans(store)
    fold, (one, two) = odd.index.folds[0], (tmp_path / "one", tmp_path / "two")
    alone = train_and_tell(small_settings(SHORT).train, odd, one, monkeypatch.setattr)
    settings = small_settings(SHORT | {setting: 2}).train
    together = launch(partial(train_and_tell, settings, odd, two), settings.parallelism)

    first, second = (json.loads((two / f"told{rank}.json").read_text()) for rank in (0, 1))
    assert sorted(first["train"] + second["train"]) == sorted(2 * fold.train)
    assert sorted(first["val"] + second["val"]) == sorted(2 * fold.val) and second["val"]
    assert (first["saves"], second["saves"]) == (2, 0) and not (two / "model1").exists()
    assert together.images_seen == alone.images_seen and together.hardware.startswith("2 x ")
    for ours, theirs in zip(together.history, alone.history, strict=True):
        assert dict(ours) == pytest.approx(dict(theirs), abs=1e-4)
    torch.testing.assert_close(*(load_file(locate_weights(run / "model0")) for run in (one, two)))


@pytest.mark.slow
def test_one_processs_error_is_the_runs():
    with pytest.raises(UserError, match=r"^the disk is full$"):
        run_in_processes(fail_in_the_second_process, Parallelism(processes=2))


def test_several_machines_need_their_rendezvous():
    with pytest.raises(UserError, match="needs MASTER_ADDR"):
        run_in_processes(print, Parallelism(machines=2))
