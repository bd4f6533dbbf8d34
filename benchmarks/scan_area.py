"""What finding the scan area is worth, on plain scans and on the same scans in scanner frames.

python -m benchmarks.scan_area    # after `dvc repro preprocess`
"""

from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from benchmarks.validation_scans import ModelName, mask_in, validation_scans
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg import Model, load_model
from thyroseg.common import paths
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import Sample
from thyroseg.evaluation.image import ImageScore
from thyroseg.scan_area.area import ScanArea
from thyroseg.scan_area.cropping import resize_to_square
from thyroseg.scan_area.grid import ModelInput, to_mask
from thyroseg.scans.box import Box


def uncropped_mask(model: Model, grey: np.ndarray) -> np.ndarray:
    description = model.description
    whole = ScanArea.filling(Box.covering(grey))
    source = ModelInput(
        resize_to_square(grey, description.preprocessing.image_size), whole, grey.shape
    )
    return to_mask(
        model.graphs[0].probability(source.pixels),
        source,
        description.threshold,
        description.min_area,
    ).mask


def main(raw: Path = paths.RAW, chosen: ModelName = "accurate") -> None:
    model = load_model(chosen)

    def dices(numbered: tuple[int, Sample]) -> dict[str, float]:
        seed, sample = numbered
        grey, truth = sample.image_and_mask(raw)
        frame, box = in_scanner_frame(grey, np.random.default_rng(seed))
        framed_truth = np.zeros(frame.shape, bool)
        box.of(framed_truth)[:] = truth
        cases = {
            "plain, uncropped": (uncropped_mask(model, grey), truth),
            "plain": (mask_in(grey, model), truth),
            "in a frame, uncropped": (uncropped_mask(model, frame), framed_truth),
            "in a frame": (mask_in(frame, model), framed_truth),
        }
        return {name: ImageScore.of(name, *masks).dice for name, masks in cases.items()}

    samples = validation_scans(model, raw)
    results = list(in_threads(dices, enumerate(samples)))
    print(f"Dice on {len(results)} validation scans")
    for name in results[0]:
        print(f"{name:<22} {fmean(result[name] for result in results):.4f}")


if __name__ == "__main__":
    typer.run(main)
