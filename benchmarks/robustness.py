"""How much a model loses on disturbed validation scans, and how often it finds a nodule in none.

python -m benchmarks.robustness --model fast --healthy FOLDER    # after `dvc repro fetch`
"""

from pathlib import Path
from statistics import fmean

import typer

import thyroseg
from benchmarks.validation_scans import ModelName, mask_in, validation_scans
from tests.synthetic.calipers import marks_on_outline, moved_along_outline, painted_out
from tests.synthetic.disturbances import DISTURBANCES, Case, beside_the_nodules
from thyroseg import Model, load_model
from thyroseg.common import paths
from thyroseg.common.threads import in_threads
from thyroseg.data.anatomy import make_phantom
from thyroseg.data.raw import Sample
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import estimate
from thyroseg.scans.listing import list_files

PLAIN, NO_NODULE = "plain", "no nodule"
PHANTOM_SEEDS = range(100, 200)


def variants(case: Case) -> dict[str, Case]:
    cases = {PLAIN: case} | {name: disturb(case) for name, disturb in DISTURBANCES.items()}
    if (marks := marks_on_outline(case)) is not None:
        cases["calipers painted out"] = painted_out(case, marks)
        cases["as much painted out elsewhere"] = painted_out(case, moved_along_outline(case, marks))
    if strip := beside_the_nodules(case):
        cases[NO_NODULE] = strip
    return cases


def with_interval(values: list[float], sign: str = "") -> str:
    mean, low, high = estimate(values)
    return f"{mean:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def report_healthy(model: Model, folder: Path) -> None:
    def has_nodule(path: Path) -> float:
        return bool(thyroseg.predict(path, model).nodules)

    alarms = list(in_threads(has_nodule, list_files(folder)))
    print(f"false alarms: {sum(alarms)} of {len(alarms)} healthy thyroids, {with_interval(alarms)}")


def report_phantoms(model: Model) -> None:
    def dice(seed: int) -> float:
        phantom = make_phantom(seed)
        mask = mask_in(phantom.image, model)
        return ImageScore.of("", mask, phantom.nodule).dice

    print(f"phantoms: Dice {with_interval(list(in_threads(dice, PHANTOM_SEEDS)))}")


def main(
    raw: Path = paths.RAW, chosen: ModelName = "accurate", healthy: Path | None = None
) -> None:
    model = load_model(chosen)

    def dices(sample: Sample) -> dict[str, float]:
        return {
            name: ImageScore.of(name, mask_in(grey, model), truth).dice
            for name, (grey, truth) in variants(Case(*sample.image_and_mask(raw))).items()
        }

    samples = validation_scans(model, raw)
    scans = list(in_threads(dices, samples))
    for name in dict.fromkeys(name for scan in scans for name in scan if name != NO_NODULE):
        changes = [scan[name] - scan[PLAIN] for scan in scans if name in scan]
        dice = fmean(scan[name] for scan in scans if name in scan)
        print(
            f"{name}: Dice {dice:.3f}, change {with_interval(changes, '+')}, {len(changes)} scans"
        )
    # Against an empty mask, Dice is 1 for an empty prediction and 0 for any other.
    alarms = [1 - scan[NO_NODULE] for scan in scans if NO_NODULE in scan]
    print(f"false alarms: {with_interval(alarms)} of {len(alarms)} strips without a nodule")
    print(f"scans with no overlap at all: {sum(scan[PLAIN] == 0 for scan in scans)}")
    if healthy:
        report_healthy(model, healthy)
    report_phantoms(model)


if __name__ == "__main__":
    typer.run(main)
