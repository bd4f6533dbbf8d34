"""How long each network trains before it reaches a validation Dice, one after the other.

python -m benchmarks.time_to_dice    # after `dvc repro preprocess`

Much of a run's score comes as its learning rate falls, so a long run is a slow way to a low target.
Each network therefore gets whole runs of growing length, and only the first that arrives counts.
"""

import time
from pathlib import Path

import typer

from benchmarks.contenders import ATTO, DEFAULT, MONAI, RESNET, trainer_of
from thyroseg.common import paths
from thyroseg.data.store import Store

TARGET, SIZE = 0.78, 128
RUN_LENGTHS = {DEFAULT: (1, 2, 4), ATTO: (2, 4, 8), RESNET: (3, 6, 12), MONAI: (30,)}


def arrives(name: str, store: Store, epochs: int) -> bool:
    one_size = {"train.image_size": SIZE, "recipes.quick.growth": [1]}
    trainer = trainer_of(name, store, one_size | {"train.epochs": epochs})
    started, best = time.perf_counter(), 0.0
    for epoch in range(1, epochs + 1):
        best = max(best, trainer.run_epoch(epoch, lambda _: None).val_dice)
        if best >= TARGET:
            break
    print(
        f"{name}: Dice {best:.3f} after {epoch} of {epochs} epochs, "
        f"{time.perf_counter() - started:.0f} s on {trainer.hardware}",
        flush=True,
    )
    return best >= TARGET


def main(processed: Path = paths.PROCESSED) -> None:
    for name, lengths in RUN_LENGTHS.items():
        if not any(arrives(name, Store(processed), epochs) for epochs in lengths):
            print(f"{name} did not reach {TARGET}")


if __name__ == "__main__":
    typer.run(main)
