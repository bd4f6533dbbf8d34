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

from benchmarks.contenders import epoch_runner
from thyroseg import paths
from thyroseg.training.batches import images_and_masks
from thyroseg.training.device import describe
from thyroseg.training.epoch import EpochRunner
from thyroseg.training.store import Store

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


def loop_step_seconds(runner: EpochRunner) -> float:
    times: list[float] = []
    steps = len(runner.plan.steps_of(1))

    def after_step(_: int) -> None:
        times.append(now() if len(times) + 1 in (WARM_UP_STEPS, steps) else 0)

    replace(runner, val_rows=runner.val_rows[:1]).run(1, after_step)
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
    runner = epoch_runner(model, Store(processed), full_size | short)
    if compiled:
        runner.model.compile()
    batch = torch.stack([runner.samples[request] for request in runner.plan.batches_of(1)[0]])
    images, masks = images_and_masks(batch, runner.accelerator.device)

    def bare_step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=runner.cpu_bf16):
            loss = runner.objective(images, masks, 1.0)
        runner.accelerator.backward(loss)
        runner.optimizer.step()
        runner.optimizer.zero_grad()

    rounds = []
    for _ in range(ROUNDS):
        runner.model.train()
        rounds.append((seconds_each(bare_step, steps), loop_step_seconds(runner)))
    bare, loop = (len(batch) / median(seconds) for seconds in zip(*rounds, strict=True))
    print(f"{model} at {images.shape[-1]} px on {describe(runner.accelerator, runner.cpu_bf16)}")
    print(f"bare: {bare:.1f} images/s; the loop: {loop:.1f} images/s, {loop / bare:.0%}")
    runner.model.eval()
    with torch.no_grad(), runner.accelerator.autocast():
        seconds = seconds_each(lambda: runner.model(images[:1]), steps)
    print(f"one image through torch: {1000 * seconds:.1f} ms")


if __name__ == "__main__":
    typer.run(main)
