"""Times each model's steps, to size the studies' budgets in thyroseg/studies/data/budgets.yaml."""

import math
import time
from collections.abc import Callable
from statistics import median

import torch

from thyroseg.common.paths import PARAMS
from thyroseg.networks.segmenter import Segmenter
from thyroseg.settings.models import ARCHITECTURES
from thyroseg.settings.params import read_params, with_overrides
from thyroseg.settings.resolve import resolve
from thyroseg.settings.train import TrainSettings
from thyroseg.training.device import describe, place, start_accelerator
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.plan import Plan

TRAINING_SECONDS = 8 * 60
TRAINING_SCANS, VALIDATION_SCANS = 2303, 576
SMALL = 64
CASES = [
    *({"model": name} for name in ARCHITECTURES),
    {"model": "swin_attn", "models.swin_attn.encoder": "swin_tiny_patch4_window7_224"},
]


def seconds_of(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times[1:])


def step_and_validation_seconds(settings: TrainSettings) -> tuple[float, float]:
    network, recipe = settings.network, settings.recipe
    model = Segmenter(network, [0.3] * network.channels, [0.2] * network.channels)
    place(model, torch.device("cpu"))
    objective, optimizer = Objective(model, recipe), build_optimizer(model, settings)
    images = torch.rand(recipe.batch_size, 1, SMALL, SMALL)

    def step() -> None:
        objective(images, images.round(), torch.ones(())).backward()
        optimizer.step()
        optimizer.zero_grad()

    step_seconds = seconds_of(step, 3)
    with torch.no_grad():
        batch_seconds = seconds_of(lambda: model.eval()(images), 1)
    return step_seconds, batch_seconds * VALIDATION_SCANS / recipe.batch_size


def main() -> None:
    print(describe(start_accelerator()))
    params = read_params(PARAMS)
    for case in CASES:
        own = resolve(with_overrides(params, case)).train
        small = {"train.image_size": SMALL, "train.pretrained": False}
        step, validation = step_and_validation_seconds(
            resolve(with_overrides(params, case | small)).train
        )
        glands = (0,) if ARCHITECTURES[own.network.name].needs_glands else ()
        plan = Plan(own, tuple(range(TRAINING_SCANS)), glands)
        fitting = max(
            steps
            for steps in range(plan.steps)
            if steps * step + math.ceil(steps / plan.steps_per_epoch) * validation
            <= TRAINING_SECONDS
        )
        hours = sum(map(plan.count_pixels, range(plan.steps))) / SMALL**2 * step / 3600
        print(
            f"{own.network.name} ({own.network.encoder}): {step:.2f} s a step at {SMALL} px; "
            f"{fitting} steps fit; its own {plan.epochs} epochs, scaled by pixels: {hours:.1f} h",
            flush=True,
        )


if __name__ == "__main__":
    main()
