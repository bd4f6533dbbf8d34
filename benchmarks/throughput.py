"""The training loop's images a second, beside those of the bare model on one batch in memory.

python -m benchmarks.throughput compact --recipe accurate    # after `preprocess` at that size
python -m benchmarks.throughput swin_attn --steps 100 --compile    # on a GPU
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated

import torch
import typer

from benchmarks.contenders import trainer_of
from thyroseg.common import paths
from thyroseg.data.store import Store
from thyroseg.training.batches import images_and_masks
from thyroseg.training.trainer import Trainer

ROUNDS, WARM_UP_STEPS = 3, 2


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds_each(work: Callable[[], object], repeats: int) -> float:
    for _ in range(WARM_UP_STEPS):
        work()
    started = now()
    for _ in range(repeats):
        work()
    return (now() - started) / repeats


def loop_step_seconds(trainer: Trainer) -> float:
    times: list[float] = []
    steps = len(trainer.plan.steps_of(1))

    def after_step(_: int) -> None:
        times.append(now() if len(times) + 1 in (WARM_UP_STEPS, steps) else 0)

    replace(trainer, val_rows=trainer.val_rows[:1]).run_epoch(1, after_step)
    return (times[-1] - times[WARM_UP_STEPS - 1]) / (steps - WARM_UP_STEPS)


def main(
    model: str,
    recipe: str = "auto",
    steps: int = 8,
    compiled: Annotated[bool, typer.Option("--compile")] = False,
    processed: Path = paths.PROCESSED,
) -> None:
    full_size = {f"recipes.{name}.growth": [1] for name in ("quick", "accurate")}
    short = {"recipe": recipe, "train.max_steps": WARM_UP_STEPS + steps, "train.pretrained": False}
    trainer = trainer_of(model, Store(processed), full_size | short)
    if compiled:
        trainer.model.compile()
    batch = torch.stack([trainer.samples[request] for request in trainer.plan.batches_of(1)[0]])
    images, masks = images_and_masks(batch, trainer.accelerator.device)

    def bare_step() -> None:
        with trainer.cpu_autocast():
            loss = trainer.objective(images, masks, 1.0)
        trainer.accelerator.backward(loss)
        trainer.optimizer.step()
        trainer.optimizer.zero_grad()

    rounds = []
    for _ in range(ROUNDS):
        trainer.model.train()
        rounds.append((seconds_each(bare_step, steps), loop_step_seconds(trainer)))
    bare, loop = (len(batch) / median(seconds) for seconds in zip(*rounds, strict=True))
    print(f"{model} at {images.shape[-1]} px on {trainer.hardware}")
    print(f"bare: {bare:.1f} images/s; the loop: {loop:.1f} images/s, {loop / bare:.0%}")
    trainer.model.eval()
    with torch.no_grad(), trainer.accelerator.autocast():
        seconds = seconds_each(lambda: trainer.model(images[:1]), steps)
    print(f"one image through torch: {1000 * seconds:.1f} ms")


if __name__ == "__main__":
    typer.run(main)
