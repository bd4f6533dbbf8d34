"""How long each network trains before it reaches a validation Dice, one after the other.

python -m benchmarks.time_to_dice    # after `dvc repro preprocess`

Much of a run's score comes as its learning rate falls, so a long run is a slow way to a low target.
Each network therefore gets whole runs of growing length, and only the first that arrives counts.
"""

import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.contenders import MONAI, OURS, RAPID_RESNET, RESNET, trainer_of
from thyroseg.common import paths
from thyroseg.data.store import Store

TARGET = 0.78
RUN_LENGTHS = {OURS: (2, 3, 4), RESNET: (3, 6), RAPID_RESNET: (3, 4), MONAI: (30,)}


def arrives(name: str, store: Store, epochs: int) -> bool:
    trainer = trainer_of(name, store, {"train.epochs": epochs})
    started, best = time.perf_counter(), 0.0
    for result in trainer.run_epochs(1, lambda _: None):
        if (best := max(best, result.val_dice)) >= TARGET:
            break
    print(
        f"{name}: Dice {best:.3f} after {result.epoch} of {epochs} epochs, "
        f"{time.perf_counter() - started:.0f} s on {trainer.hardware}",
        flush=True,
    )
    return best >= TARGET


def main(
    names: Annotated[list[str] | None, typer.Argument()] = None, processed: Path = paths.PROCESSED
) -> None:
    for name in names or RUN_LENGTHS:
        if not any(arrives(name, Store(processed), epochs) for epochs in RUN_LENGTHS[name]):
            print(f"{name} did not reach {TARGET}")


if __name__ == "__main__":
    typer.run(main)
