"""These need a CUDA GPU, and skip without one."""

import pytest
import torch
from torch import nn

from tests.builders import small_settings, trained
from thyroseg.common.errors import UserError
from thyroseg.training import checkpoints, step
from thyroseg.training.cuda_graph import Captured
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
def test_the_compiled_step_follows_the_eager_one(overrides, store, tmp_path, monkeypatch):
    eager = train(overrides, store, tmp_path / "eager")
    monkeypatch.setattr(step, "FEWEST_IMAGES_TO_COMPILE", 0)
    torch.compiler.reset()
    compiled = train(overrides, store, tmp_path / "compiled")
    assert "compiled" in compiled.hardware and "compiled" not in eager.hardware
    losses = [[epoch.train_loss for epoch in log.history] for log in (compiled, eager)]
    assert losses[0] == pytest.approx(losses[1], abs=0.03) and losses[0][-1] < losses[0][0]


def test_a_compiled_run_resumes(store, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(step, "FEWEST_IMAGES_TO_COMPILE", 0)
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
