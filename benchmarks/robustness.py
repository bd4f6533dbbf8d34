"""How much a model loses on disturbed validation scans, and how often it finds a nodule in none.

python -m benchmarks.robustness    # after `dvc repro fetch`
"""

from pathlib import Path
from statistics import fmean

import typer

from benchmarks.calipers import marks_on_outline, moved_along_outline, painted_out
from benchmarks.disturbances import DISTURBANCES, Case, beside_the_nodules
from benchmarks.validation_scans import validation_scans
from thyroseg import paths
from thyroseg.inference.bundle import Bundle, bundle_path
from thyroseg.inference.prediction import predict_frame
from thyroseg.parallel import in_threads
from thyroseg.scans.frame import Frame
from thyroseg.scoring.image import ImageScore
from thyroseg.scoring.summary import bootstrap_interval
from thyroseg.sources.raw import Sample

PLAIN, NO_NODULE = "plain", "no nodule"


def variants(case: Case) -> dict[str, Case]:
    cases = {PLAIN: case} | {name: disturb(case) for name, disturb in DISTURBANCES.items()}
    if (marks := marks_on_outline(case)) is not None:
        cases["calipers painted out"] = painted_out(case, marks)
        cases["as much painted out elsewhere"] = painted_out(case, moved_along_outline(case, marks))
    if strip := beside_the_nodules(case):
        cases[NO_NODULE] = strip
    return cases


def with_interval(values: list[float], sign: str = "") -> str:
    low, high = bootstrap_interval(values)
    return f"{fmean(values):{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def main(raw: Path = paths.RAW, model: str = "accurate") -> None:
    bundle = Bundle(bundle_path(model))

    def dices(sample: Sample) -> dict[str, float]:
        return {
            name: ImageScore.of(name, predict_frame(bundle, Frame(grey)).mask, truth).dice
            for name, (grey, truth) in variants(Case(*sample.image_and_mask(raw))).items()
        }

    samples = validation_scans(bundle, raw)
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


if __name__ == "__main__":
    typer.run(main)
