"""These need a CUDA GPU, and skip without one."""

import pytest
import torch
from torch import nn

from tests.builders import small_settings, trained
from thyroseg.common.errors import UserError
from thyroseg.training import checkpoints, step
from thyroseg.training.cuda_graph import Captured
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.step import Mode
from thyroseg.training.trainer import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
SHORT = {"train.epochs": 6, "train.batch_size": 8}


def train(overrides, store, folder):
    folder.mkdir(exist_ok=True)
    return trained(small_settings(SHORT | overrides).train, store, folder)


def test_each_call_of_a_captured_function_does_its_work_once():
    total, layer = torch.zeros((), device="cuda"), nn.Linear(4, 1).cuda().requires_grad_(False)
    captured = Captured(lambda given: total.add_(layer(given).sum()), torch.device("cuda"))
    batches = torch.rand(8, 2, 4)
    results = torch.stack([captured(batch) for batch in batches])
    torch.testing.assert_close(results, layer(batches.cuda()).sum((1, 2)).cumsum(0))


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"model": "unet", "recipe": "gong"},
        {"model": "swin_mlp"},
        {"train.teachers": ["fast"]},
    ],
    ids=["adamw", "sgd", "adam", "teacher"],
)
@pytest.mark.parametrize("mode", [Mode.CAPTURED, Mode.BOTH], ids=["graph", "compiled"])
def test_a_faster_step_follows_the_eager_one(mode, overrides, store, tmp_path, monkeypatch):
    monkeypatch.setattr(step, "choose_mode", lambda *_: (Mode.EAGER, ""))
    eager = train(overrides, store, tmp_path / "eager")
    monkeypatch.setattr(step, "choose_mode", lambda *_: (mode, ""))
    torch.compiler.reset()
    faster = train(overrides, store, tmp_path / "faster")
    assert faster.hardware.endswith(mode) and "graph" not in eager.hardware
    losses = [[epoch.train_loss for epoch in log.history] for log in (faster, eager)]
    assert losses[0] == pytest.approx(losses[1], abs=0.03) and losses[0][-1] < losses[0][0]


def test_a_graph_is_captured_for_each_size(store, tmp_path):
    log = train({"train.image_size": 128, "train.epochs": 16}, store, tmp_path)
    assert log.hardware.endswith(Mode.CAPTURED) and {e.size for e in log.history} == {96, 128}
    assert log.history[-1].train_loss < log.history[0].train_loss - 0.1


def test_a_run_goes_on_when_capturing_fails(store, tmp_path, monkeypatch, capsys):
    forward = Objective.forward

    def reading_back(self, images, *others):
        images.sum().item()
        return forward(self, images, *others)

    monkeypatch.setattr(Objective, "forward", reading_back)
    log = train({"recipes.quick.drop_path": 0.1}, store, tmp_path)
    assert capsys.readouterr().out.count("going on eagerly") == 1 and "graph" not in log.hardware
    assert log.history[-1].train_loss < log.history[0].train_loss


def test_fused_sgd_learns_after_a_first_step_that_overflows():
    model, scaler = nn.Linear(4, 1).cuda(), torch.amp.GradScaler(init_scale=1)
    sgd = build_optimizer(model, small_settings({"model": "unet", "recipe": "gong"}).train)
    before, settings = model.bias.item(), sgd.param_groups[0]
    for factor in (float("inf"), 1):
        sgd.zero_grad()
        scaler.scale(factor * model(torch.ones(4, device="cuda"))).sum().backward()
        scaler.step(sgd)
        scaler.update()
    gradient = 1 + settings["weight_decay"] * before
    assert model.bias.item() == pytest.approx(before - settings["lr"] * gradient, abs=1e-6)


def test_a_captured_run_resumes(store, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(checkpoints, "GPU_SECONDS_BETWEEN_SAVES", 0)
    unbroken, run = train({}, store, tmp_path / "unbroken"), Trainer.run_epoch

    def stopping(self, epoch, *others):
        if epoch == 4:
            raise UserError("stopped")
        return run(self, epoch, *others)

    with monkeypatch.context() as patch, pytest.raises(UserError):
        patch.setattr(Trainer, "run_epoch", stopping)
        train({}, store, tmp_path / "broken")
    resumed = train({}, store, tmp_path / "broken")
    assert "resuming after epoch" in capsys.readouterr().out
    assert resumed.history[-1].train_loss == pytest.approx(
        unbroken.history[-1].train_loss, abs=0.03
    )
