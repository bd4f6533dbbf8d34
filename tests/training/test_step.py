"""The GPU's step, as far as a CPU can follow it. test_gpu.py needs the GPU."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.builders import settings_with, small_settings, trained
from thyroseg.common.errors import UserError
from thyroseg.training import checkpoints, step
from thyroseg.training.device import require_kernels
from thyroseg.training.log import locate_weights
from thyroseg.training.plan import Plan
from thyroseg.training.step import Mode
from thyroseg.training.trainer import Trainer

LONG = {"train.epochs": 800}
SHORT = {"train.epochs": 3, "train.batch_size": 8, "recipes.quick.cpu_bf16": False}


@pytest.mark.parametrize(
    ("overrides", "machine", "expected"),
    [
        ({}, {}, Mode.CAPTURED),
        (LONG, {}, Mode.BOTH),
        (LONG, {"device": torch.device("cpu")}, Mode.EAGER),
        (LONG, {"device": torch.device("mps")}, Mode.EAGER),
        (LONG | {"model": "compact"}, {}, Mode.CAPTURED),
        ({}, {"num_processes": 2}, Mode.EAGER),
        (LONG, {"num_processes": 2}, Mode.COMPILED),
        (LONG, {"mixed_precision": "fp16"}, Mode.COMPILED),
    ],
    ids=["short", "long", "cpu", "mps", "growing", "short ddp", "long ddp", "fp16"],
)
def test_a_run_takes_the_fastest_mode_that_fits_and_says_why(overrides, machine, expected):
    gpu = {"device": torch.device("cuda"), "num_processes": 1, "mixed_precision": "bf16"}
    plan = Plan(settings_with({"model": "swin_attn"} | overrides).train, tuple(range(2303)))
    mode, reason = step.choose_mode(SimpleNamespace(**gpu | machine), plan)
    assert mode is expected
    assert bool(reason) == ("graph" not in mode and "device" not in machine)


def test_a_run_goes_on_eagerly_when_compiling_fails(store, tmp_path, monkeypatch, capsys):
    def lacking_a_compiler(*_):
        raise RuntimeError("Failed to find C compiler.\nPlease specify one")

    overrides = {"model": "cgnet", "train.epochs": 2}
    eager = train(overrides, store, tmp_path / "eager")
    monkeypatch.setattr(step, "choose_mode", lambda *_: (Mode.COMPILED, ""))
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=lacking_a_compiler))
    fallen = train(overrides, store, tmp_path / "fallen")
    (line,) = (each for each in capsys.readouterr().out.splitlines() if "eagerly" in each)
    assert "Failed to find C compiler" in line
    assert (fallen.history, fallen.hardware) == (eager.history, eager.hardware)


def test_a_card_without_kernels_is_named(monkeypatch):
    def launch(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with DSA")

    monkeypatch.setattr(torch, "ones", launch)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (6, 1))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GeForce GTX 1080")
    with pytest.raises(UserError, match=r"GTX 1080 \(sm_61\): CUDA error: no kernel.*use the CPU"):
        require_kernels()


class NoReads(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default
        return operation(*arguments, **keywords or {})


@pytest.fixture
def as_if_captured(monkeypatch):
    """What a CUDA graph demands: one shape, one tensor for each rate, and no value read back."""
    shapes = []

    def captured(work, _device):
        optimizer = work.__self__.optimizer
        rates = [group["lr"] for group in optimizer.param_groups]

        def replay(batch):
            shapes.append(batch.shape)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                assert torch.is_tensor(rate) and group["lr"] is rate
            with NoReads():
                return work(batch)

        return replay

    def switch_on():
        monkeypatch.setattr(step, "Captured", captured)
        monkeypatch.setattr(step, "choose_mode", lambda *_: (Mode.CAPTURED, ""))
        return shapes

    return switch_on


def train(overrides, store, folder):
    folder.mkdir(exist_ok=True)
    return trained(small_settings(SHORT | overrides).train, store, folder)


def stop_at_epoch_3(monkeypatch, overrides, store, folder):
    run = Trainer.run_epoch

    def stopping(self, epoch, *others):
        if epoch == 3:
            raise UserError("stopped")
        return run(self, epoch, *others)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="stopped"):
        patch.setattr(Trainer, "run_epoch", stopping)
        train(overrides, store, folder)


def test_a_captured_step_trains_and_resumes_as_the_eager_one_does(
    as_if_captured, store, tmp_path, monkeypatch
):
    overrides = {}
    eager = train(overrides, store, tmp_path / "eager")
    as_if_captured()
    stop_at_epoch_3(monkeypatch, overrides, store, tmp_path / "captured")
    captured = train(overrides, store, tmp_path / "captured")
    assert captured.hardware.endswith("CUDA graph")
    for ours, theirs in zip(captured.history, eager.history, strict=True):
        assert ours.train_loss == pytest.approx(theirs.train_loss, abs=1e-3)
    assert eager.history[-1].train_loss < eager.history[0].train_loss - 0.02


def test_a_captured_step_gets_one_shape(as_if_captured, store, tmp_path):
    shapes = as_if_captured()
    overrides = {"train.batch_size": 6, "train.teachers": ["fast"]}
    log = train(overrides, store, tmp_path)
    assert shapes == [(6, 2, 64, 64)] * 9 and log.images_seen == 3 * 16


@pytest.mark.slow
def test_the_step_compiles_whole(store, tmp_path, monkeypatch):
    overrides = {"model": "swin_mlp"}
    eager = train(overrides, store, tmp_path / "eager")
    monkeypatch.setattr(step, "choose_mode", lambda *_: (Mode.COMPILED, ""))
    monkeypatch.setattr(
        torch, "compile", partial(torch.compile, backend="aot_eager", fullgraph=True)
    )
    with torch._dynamo.config.patch(error_on_recompile=True):
        compiled = train(overrides, store, tmp_path / "compiled")
    assert compiled.history[-1].train_loss == pytest.approx(eager.history[-1].train_loss, abs=1e-3)


@pytest.mark.parametrize(("seconds", "resumes"), [(0, True), (3600, False)])
def test_checkpoints_written_as_on_a_gpu_end_in_the_same_weights(
    seconds, resumes, store, tmp_path, monkeypatch, capsys
):
    overrides = {"train.milestones": [1, 3]}
    train(overrides, store, tmp_path / "cpu")
    start, made = checkpoints.Checkpoints.__init__, []

    def as_on_a_gpu(self, *arguments):
        start(self, *arguments)
        self.on_gpu = True
        made.append(self)

    monkeypatch.setattr(checkpoints.Checkpoints, "__init__", as_on_a_gpu)
    monkeypatch.setattr(checkpoints, "GPU_SECONDS_BETWEEN_SAVES", seconds)
    stop_at_epoch_3(monkeypatch, overrides, store, tmp_path / "gpu")
    made[0]._wait()
    train(overrides, store, tmp_path / "gpu")
    assert ("resuming after epoch 2" in capsys.readouterr().out) == resumes
    for epoch in (None, 1, 3):
        ours, theirs = (locate_weights(tmp_path / run / "model", epoch) for run in ("gpu", "cpu"))
        assert ours.read_bytes() == theirs.read_bytes()
