"""Training's images a second over whole epochs, beside the bare step's on one batch in memory.

python -m benchmarks.throughput swin_attn    # after `preprocess` at the recipe's size
python -m benchmarks.throughput compact --recipe shipped --steps 5    # short epochs, for a CPU
"""

import time
from collections.abc import Callable
from pathlib import Path

import torch
import typer
from torch import Tensor

from benchmarks.contenders import trainer_of
from thyroseg.common import paths
from thyroseg.data.store import Store
from thyroseg.settings.params import read_params
from thyroseg.training.cuda_graph import PLAIN_CALLS, Captured
from thyroseg.training.trainer import Trainer

TIMED_EPOCHS = 3


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds_each(work: Callable[[], object], repeats: int) -> float:
    for _ in range(PLAIN_CALLS + 1):
        work()
    started = now()
    for _ in range(repeats):
        work()
    return (now() - started) / repeats


def shortened(store: Store, rows: int) -> Store:
    """Its first fold keeps `rows` training scans, and as large a share of its validation scans."""
    fold = store.index.folds[0]
    val = fold.val[: max(1, rows * len(fold.val) // len(fold.train))]
    short = fold.model_copy(update={"train": fold.train[:rows], "val": val})
    store.index = store.index.model_copy(update={"folds": (short,)})
    return store


def scan_seconds(trainer: Trainer, repeats: int) -> float:
    @torch.no_grad()
    def logits(scan: Tensor) -> Tensor:
        with trainer.accelerator.autocast():
            return trainer.model.eval()(scan)

    size, device = trainer.recipe.image_size, trainer.device
    scan = torch.rand(1, 1, size, size, device=device)
    run = Captured(logits, device) if device.type == "cuda" else logits
    return seconds_each(lambda: run(scan), repeats)


def main(
    model: str, recipe: str = "auto", steps: int | None = None, processed: Path = paths.PROCESSED
) -> None:
    own = read_params(paths.PARAMS).model_copy(update={"model": model, "recipe": recipe})
    overrides: dict[str, object] = {"recipe": recipe, "train.healthy": 0, "train.pretrained": False}
    if "growth" in (fields := own.recipes[own.recipe_name]):
        overrides[f"recipes.{own.recipe_name}.growth"] = [1]
    store = shortened(Store(processed), steps * fields["batch_size"]) if steps else Store(processed)
    trainer = trainer_of(model, store, overrides)
    print(f"{model} at {trainer.recipe.image_size} px on {trainer.hardware}")

    epochs = trainer.run_epochs(1, lambda _: None)
    next(epochs)  # It compiles.
    started = now()
    for _ in range(TIMED_EPOCHS):
        next(epochs)
    whole = TIMED_EPOCHS * len(trainer.plan.rows) / (now() - started)

    batch = torch.stack([trainer.samples[request] for request in trainer.plan.list_batches(1)[0]])
    trainer.model.train()
    bare = len(batch) / seconds_each(lambda: trainer.step(0, batch), steps or 100)
    print(f"bare step: {bare:.1f} images/s; whole epochs, with validation: {whole:.1f} images/s")
    print(f"one scan through torch: {1000 * scan_seconds(trainer, steps or 100):.1f} ms")


if __name__ == "__main__":
    typer.run(main)
