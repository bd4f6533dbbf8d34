"""A whole training run: start or resume, go through the epochs, leave the results."""

import csv
import subprocess
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from thyroseg.common.atomic import atomic_folder
from thyroseg.common.errors import UserError
from thyroseg.common.progress import progress
from thyroseg.data.store import Store
from thyroseg.settings.train import TrainSettings
from thyroseg.training.checkpoints import Checkpoints
from thyroseg.training.forecast import Forecast
from thyroseg.training.initial_model import build_initial_model
from thyroseg.training.log import HISTORY, LOG, Epoch, TrainingLog
from thyroseg.training.processes import run_in_processes
from thyroseg.training.trainer import Trainer

# With fewer, one patient moves validation Dice by more than an epoch does.
FEWEST_PATIENTS_TO_CHOOSE = 30


class Folders(NamedTuple):
    unpacked: Path
    """It is read only if the settings name another model."""
    resume: Path
    """This run's own, named by `hash_run`."""
    model: Path


def train(settings: TrainSettings, store: Store, folders: Folders) -> TrainingLog:
    """Trains in as many processes as the settings ask for, and gives the run's log."""
    fold = store.index.folds[settings.fold]
    if not (fold.train and fold.val):
        raise UserError(
            f"data.fold={settings.fold} leaves no scans to train or to validate on; choose "
            "another. Validation scans that you named are fold 0"
        )
    work = partial(train_in_this_process, settings, store, folders)
    return run_in_processes(work, settings.parallelism)


def train_in_this_process(settings: TrainSettings, store: Store, folders: Folders) -> TrainingLog:
    """Starts or resumes the run, and reports each epoch. The main process writes."""
    model = build_initial_model(settings, store, folders.unpacked)
    trainer = Trainer(model, settings, store, folders.unpacked)
    plan, is_main = trainer.plan, trainer.accelerator.is_main_process
    checkpoints = Checkpoints(folders.resume, model, trainer.step.optimizer)
    log = checkpoints.restore(is_main) or TrainingLog(
        hardware=trainer.hardware,
        torch_version=str(torch.__version__),
        commit=_read_commit(),
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        training_images=len(plan.rows),
    )
    finished = len(log.history)
    millions = log.parameters / 1e6
    print(f"{settings.network.name}, {millions:.1f} M parameters, on {trainer.hardware}")
    if trainer.step.reason:
        print(f"the step is {trainer.step.mode}: {trainer.step.reason}")
    if plan.lacks_healthy_scans:
        print("there are no healthy scans, so nodule-free parts of the scans stand in for them")
    patients = store.index.folds[settings.fold].val_patients
    keeps_last = patients < FEWEST_PATIENTS_TO_CHOOSE
    if keeps_last:
        print(f"validation has too few patients ({patients}) to choose an epoch; the last is kept")
    if finished:
        print(f"resuming after epoch {finished}")

    def describe(epoch: Epoch) -> str:
        if trainer.validates_by_boxes:
            return f"validation box IoU {epoch.val_iou:.4f}"
        return f"validation Dice {epoch.val_dice:.4f}"

    if settings.init_from and not log.start:
        log = log.model_copy(update={"start": (start := trainer.validate_start())})
        if is_main:
            checkpoints.save(log)
        print(f"epoch 0, {settings.init_from.bundle}: {describe(start)}")

    costs = list(map(plan.count_pixels, range(plan.steps)))
    done = sum(costs[: finished * plan.steps_per_epoch])
    bar, forecast = progress("training", sum(costs), done), Forecast(sum(costs) - done)
    with bar if is_main else nullcontext(lambda _: None) as advance:

        def after_step(cost: int) -> None:
            advance(cost)
            forecast.advance(cost)

        started = time.monotonic()
        for result in trainer.run_epochs(finished + 1, after_step):
            log = _add_epoch(log, result, trainer, time.monotonic() - started, keeps_last)
            started = time.monotonic()
            if is_main:
                checkpoints.save(log)
            print(
                f"epoch {result.epoch}/{plan.epochs} at {result.size} px: "
                f"loss {result.train_loss:.4f}, {describe(result)}",
                flush=True,
            )
    if is_main:
        _write_outputs(log, checkpoints, folders.model)
    return log


def _write_outputs(log: TrainingLog, checkpoints: Checkpoints, model_folder: Path) -> None:
    """Writes the kept weights, the log and the history, and drops the checkpoints."""
    with atomic_folder(model_folder) as folder:
        checkpoints.copy_weights(log, folder)
        log.write(folder / LOG)
        with (folder / HISTORY).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(Epoch.model_fields), lineterminator="\n")
            writer.writeheader()
            writer.writerows(
                {key: f"{value:.6g}" for key, value in epoch if value is not None}
                for epoch in log.epochs
            )
    checkpoints.discard()


def _add_epoch(
    log: TrainingLog, result: Epoch, trainer: Trainer, seconds: float, keeps_last: bool
) -> TrainingLog:
    """Gives the log with one more epoch, and with the epoch to keep chosen again."""
    history, plan = (*log.history, result), trainer.plan
    # Only the last epoch is averaged with the start, so no other one may be kept in its place.
    earlier = log.epochs[:1] if trainer.anchor else log.epochs
    # The model will run at full size, so an epoch at a smaller one never beats one that got there.
    best = max((*earlier, result), key=lambda epoch: (epoch.size, epoch.val_dice))
    return log.model_copy(
        update={
            "history": history,
            "hardware": trainer.hardware,  # The step may have turned eager.
            "best_epoch": result.epoch if keeps_last else best.epoch,
            "milestones": tuple(
                e.epoch for e in history if e.epoch in plan.settings.recipe.milestones
            ),
            "images_seen": log.images_seen + sum(map(len, plan.list_batches(result.epoch))),
            "seconds": round(log.seconds + seconds, 1),
        }
    )


def _read_commit() -> str | None:
    """Reads the commit that git has checked out, if any."""
    git = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], capture_output=True, text=True)
    return git.stdout.strip() if git.returncode == 0 else None
