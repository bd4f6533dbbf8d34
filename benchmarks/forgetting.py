"""What fine-tuned models lose on their start's validation scans, and on healthy thyroids.

python -m benchmarks.forgetting TUNED... --model fast --healthy FOLDER    # after `dvc repro fetch`
"""

from pathlib import Path
from statistics import fmean

import typer

from benchmarks.robustness import report_healthy, with_interval
from benchmarks.validation_scans import ModelName, mask_in, validation_scans
from thyroseg import Model, load_model
from thyroseg.common import paths
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import Sample
from thyroseg.evaluation.image import ImageScore


def measure_dice(model: Model, samples: list[Sample], raw: Path) -> list[float]:
    """Gives each scan's Dice, as `predict` outlines it."""

    def measure(sample: Sample) -> float:
        grey, truth = sample.image_and_mask(raw)
        return ImageScore.of(sample.id, mask_in(grey, model), truth).dice

    return list(in_threads(measure, samples))


def main(
    tuned: list[str], raw: Path = paths.RAW, start: ModelName = "fast", healthy: Path | None = None
) -> None:
    """Prints each model's Dice, its change from the start's, and its false alarms."""
    samples, before = validation_scans(load_model(start), raw), list[float]()
    for name in (start, *tuned):
        model = load_model(name)
        after = measure_dice(model, samples, raw)
        before = before or after
        changes = [now - then for now, then in zip(after, before, strict=True)]
        print(f"{name}: Dice {fmean(after):.4f}, change {with_interval(changes, '+')}")
        if healthy:
            report_healthy(model, healthy)


if __name__ == "__main__":
    typer.run(main)
