"""A whole training run: start or resume, go through the epochs, leave the results."""

import csv
import subprocess
import time
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from thyroseg.atomic import atomic_folder
from thyroseg.errors import UserError
from thyroseg.models.segmenter import Segmenter
from thyroseg.progress import progress
from thyroseg.training.batches import Samples
from thyroseg.training.checkpoints import Checkpoints, run_key
from thyroseg.training.device import describe, has_cpu_bf16, place, start_accelerator
from thyroseg.training.epoch import EpochRunner
from thyroseg.training.log import HISTORY, LOG, Epoch, TrainingLog
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.plan import Plan
from thyroseg.training.processes import in_processes
from thyroseg.training.provenance import require_unseen
from thyroseg.training.settings import TrainSettings
from thyroseg.training.starting_point import load_starting_point
from thyroseg.training.store import Fold, Store


def train(
    settings: TrainSettings, store: Store, model_folder: Path, resume_root: Path
) -> TrainingLog:
    fold = store.index.folds[settings.fold]
    if not (fold.train and fold.val):
        raise UserError(
            f"data.fold={settings.fold} leaves no scans to train or to validate on; choose "
            "another. Validation scans that you named are fold 0"
        )
    require_unseen(settings, store)
    work = partial(_train_in_this_process, settings, store, model_folder, resume_root)
    return in_processes(work, settings.parallelism)


def _train_in_this_process(
    settings: TrainSettings, store: Store, model_folder: Path, resume_root: Path
) -> TrainingLog:
    accelerator = start_accelerator()
    is_main = accelerator.is_main_process
    fold = store.index.folds[settings.fold]
    plan = Plan(settings, fold.train, store.index.glands)
    cpu_bf16 = settings.recipe.cpu_bf16 and has_cpu_bf16(accelerator.device)
    hardware = describe(accelerator, cpu_bf16)
    model = _new_model(settings, fold)
    place(model, accelerator.device)
    optimizer = build_optimizer(model, settings)
    checkpoints = Checkpoints(resume_root / run_key(settings, store), model, optimizer)
    log = checkpoints.restore(is_main) or TrainingLog(
        hardware=hardware,
        torch_version=str(torch.__version__),
        commit=_current_commit(),
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        training_images=len(fold.train),
    )
    finished = len(log.history)
    print(f"{settings.network.name}, {log.parameters / 1e6:.1f} M parameters, on {hardware}")
    if finished:
        print(f"resuming after epoch {finished}")

    objective, stepper = accelerator.prepare(Objective(model, settings.recipe), optimizer)
    samples = Samples(store, settings.recipe.augment)
    runner = EpochRunner(accelerator, model, objective, stepper, plan, samples, fold.val, cpu_bf16)
    done = sum(map(plan.cost_of, range(plan.steps)[: finished * plan.steps_per_epoch]))
    bar = progress("training", sum(map(plan.cost_of, range(plan.steps))), done)
    with bar if is_main else nullcontext(lambda _: None) as advance:
        for epoch in range(finished + 1, plan.epochs + 1):
            started = time.monotonic()
            result = runner.run(epoch, advance)
            log = _with_epoch(log, result, plan, time.monotonic() - started)
            if is_main:
                checkpoints.save(log)
            print(
                f"epoch {epoch}/{plan.epochs} at {result.size} px: loss {result.train_loss:.4f}, "
                f"validation Dice {result.val_dice:.4f}",
                flush=True,
            )
    if is_main:
        _write_outputs(log, checkpoints, model_folder)
    return log


def _write_outputs(log: TrainingLog, checkpoints: Checkpoints, model_folder: Path) -> None:
    with atomic_folder(model_folder) as folder:
        checkpoints.copy_weights(log, folder)
        log.write(folder / LOG)
        with (folder / HISTORY).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(Epoch.model_fields), lineterminator="\n")
            writer.writeheader()
            writer.writerows({key: f"{value:.6g}" for key, value in epoch} for epoch in log.history)
    checkpoints.discard()


def _new_model(settings: TrainSettings, fold: Fold) -> Segmenter:
    torch.manual_seed(settings.seed)
    statistics: tuple[Sequence[float], Sequence[float]] = [fold.mean], [fold.std]
    if settings.recipe.normalise == "imagenet":
        statistics = IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
    if not settings.init_from:
        return Segmenter(settings.network, *statistics)
    model = Segmenter(settings.network.model_copy(update={"pretrained": False}), *statistics)
    load_starting_point(model, settings.init_from)
    return model


def _with_epoch(log: TrainingLog, result: Epoch, plan: Plan, seconds: float) -> TrainingLog:
    history = (*log.history, result)
    # The model will run at full size, so an epoch at a smaller one never beats one that got there.
    best = max(history, key=lambda epoch: (epoch.size, epoch.val_dice))
    return log.model_copy(
        update={
            "history": history,
            "best_epoch": best.epoch,
            "milestones": tuple(
                e.epoch for e in history if e.epoch in plan.settings.recipe.milestones
            ),
            "images_seen": log.images_seen + sum(map(len, plan.batches_of(result.epoch))),
            "seconds": round(log.seconds + seconds, 1),
        }
    )


def _current_commit() -> str | None:
    git = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], capture_output=True, text=True)
    return git.stdout.strip() if git.returncode == 0 else None
