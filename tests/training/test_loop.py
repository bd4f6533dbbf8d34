import itertools

import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from tests.builders import small_settings, trained
from thyroseg.common.errors import UserError
from thyroseg.evaluation.run import evaluate_run
from thyroseg.networks.compact import Compact
from thyroseg.training import forecast, loop, trainer
from thyroseg.training.log import Epoch, locate_weights
from thyroseg.training.losses import LOSSES
from thyroseg.training.trainer import Trainer

SHORT = {"train.epochs": 3, "train.batch_size": 8}


@pytest.fixture
def train(store, tmp_path):
    def run(overrides=None):
        settings = small_settings(SHORT | (overrides or {})).train
        log = trained(settings, store, tmp_path)
        return log, locate_weights(tmp_path / "model").read_bytes()

    return run


def stop_at_epoch_2(train, monkeypatch, overrides=None):
    run = Trainer.run_epoch

    def stopping(self, epoch, *others):
        if epoch == 2:
            raise KeyboardInterrupt
        return run(self, epoch, *others)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "run_epoch", stopping)
        train(overrides)


def test_the_seed_decides_the_result(train):
    _, weights = train()
    assert train()[1] == weights
    assert train({"train.seed": 1})[1] != weights


def test_a_model_with_stochastic_depth_resumes_to_the_same_weights(
    train, monkeypatch, capsys, tmp_path
):
    swin = {"model": "swin_attn", "train.epochs": 2, "train.batch_size": 16}
    unbroken, weights = train(swin)
    stop_at_epoch_2(train, monkeypatch, swin)
    resumed, same_weights = train(swin)
    assert "resuming after epoch 1" in capsys.readouterr().out
    assert resumed.history == unbroken.history and same_weights == weights
    assert list((tmp_path / "resume").iterdir()) == []


def test_changed_settings_start_afresh(train, monkeypatch, capsys):
    stop_at_epoch_2(train, monkeypatch)
    log, _ = train({"train.lr": 0.0007})
    assert "resuming" not in capsys.readouterr().out and log.images_seen == 3 * 16


def test_a_nan_loss_stops_the_run(train, monkeypatch, tmp_path):
    monkeypatch.setitem(LOSSES, "bce_dice", lambda logits, *_: logits.mean() * torch.nan)
    with pytest.raises(UserError, match="loss became nan at step 1"):
        train()
    assert not (tmp_path / "model").exists()


def test_the_best_full_size_epoch_is_kept(train, monkeypatch, tmp_path):
    run = Trainer.run_epoch

    def scripted(self, epoch, *others):
        size, dice = [(32, 0.9), (64, 0.8), (64, 0.7)][epoch - 1]
        return Epoch(**dict(run(self, epoch, *others)) | {"size": size, "val_dice": dice})

    monkeypatch.setattr(Trainer, "run_epoch", scripted)
    monkeypatch.setattr(loop, "FEWEST_PATIENTS_TO_CHOOSE", 4)
    log, best = train({"train.milestones": [2, 3]})
    second, third = (locate_weights(tmp_path / "model", epoch).read_bytes() for epoch in (2, 3))
    assert log.best_epoch == 2 and best == second != third


def test_milestones_are_scored_and_the_test_set_can_be_left_alone(train, raw, tmp_path):
    overrides = {"train.milestones": [1, 3], "evaluate.test": False, "data.fold": 2}
    train(overrides)
    settings = small_settings(SHORT | overrides)
    record, _ = evaluate_run(tmp_path / "model", raw, settings.train, settings.evaluate, tmp_path)
    assert list(record.scores) == list(record.milestones[1]) == ["val"]
    assert [image.id[-2:] for image in record.scores["val"].images] == ["02", "07", "12", "17"]
    assert record.milestones[1]["val"].metrics["auc"] != record.milestones[3]["val"].metrics["auc"]


@pytest.mark.parametrize(("recipe", "has_instructions"), [("quick", 1), ("quick", 0), ("gong", 1)])
def test_a_cpu_uses_bf16_if_it_can_and_the_recipe_asks(
    recipe, has_instructions, train, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bool(has_instructions))
    kinds, forward = set(), Compact.forward
    monkeypatch.setattr(
        Compact, "forward", lambda *given: kinds.add((logits := forward(*given)).dtype) or logits
    )
    log, _ = train({"recipe": recipe, "train.max_steps": 1})
    expected = recipe == "quick" and bool(has_instructions)
    assert kinds == {torch.bfloat16 if expected else torch.float32}
    assert log.hardware.endswith("bf16") == expected


def test_mixed_precision_trains_and_saves_float32(train, monkeypatch):
    """The nearest that a machine without a GPU comes to the CUDA path."""
    overrides = {"model": "swin_mlp", "train.epochs": 1}
    exact, exact_weights = train(overrides)
    AcceleratorState._reset_state(reset_partial_state=True)
    monkeypatch.setattr(trainer, "start_accelerator", lambda: Accelerator(mixed_precision="bf16"))
    try:
        mixed, weights = train(overrides)
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
    assert len(weights) == len(exact_weights)
    assert mixed.history[0].train_loss == pytest.approx(exact.history[0].train_loss, rel=0.05)


def test_a_long_run_says_early_and_once_how_long_it_will_take(monkeypatch, capsys):
    clock = itertools.count(step=18)
    monkeypatch.setattr(forecast, "monotonic", lambda: next(clock))
    run = forecast.Forecast(7200)
    for _ in range(20):
        run.advance(1)
    (line,) = capsys.readouterr().out.splitlines()
    assert "about 36 hours" in line and "Shorter: a GPU" in line
