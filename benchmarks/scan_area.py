"""What finding the scan area is worth, on plain scans and on the same scans in scanner frames.

python -m benchmarks.scan_area    # after `dvc repro preprocess`
"""

from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from benchmarks.scanner_frames import in_scanner_frame
from benchmarks.validation_scans import validation_scans
from thyroseg import paths
from thyroseg.inference.bundle import Bundle, bundle_path
from thyroseg.inference.prediction import predict_frame
from thyroseg.parallel import in_threads
from thyroseg.scans.area import ScanArea
from thyroseg.scans.frame import Box, Frame
from thyroseg.scans.grid import ModelInput, resize_to_square, to_mask
from thyroseg.scoring.image import ImageScore
from thyroseg.sources.raw import Sample


def uncropped_mask(bundle: Bundle, grey: np.ndarray) -> np.ndarray:
    description = bundle.description
    whole = ScanArea.filling(Box.covering(grey))
    source = ModelInput(
        resize_to_square(grey, description.preprocessing.image_size), whole, grey.shape
    )
    return to_mask(
        bundle.probability(source.pixels), source, description.threshold, description.min_area
    ).mask


def main(raw: Path = paths.RAW, model: str = "accurate") -> None:
    bundle = Bundle(bundle_path(model))

    def dices(numbered: tuple[int, Sample]) -> dict[str, float]:
        seed, sample = numbered
        grey, truth = sample.image_and_mask(raw)
        frame, box = in_scanner_frame(grey, np.random.default_rng(seed))
        framed_truth = np.zeros(frame.shape, bool)
        box.of(framed_truth)[:] = truth
        cases = {
            "plain, uncropped": (uncropped_mask(bundle, grey), truth),
            "plain": (predict_frame(bundle, Frame(grey)).mask, truth),
            "in a frame, uncropped": (uncropped_mask(bundle, frame), framed_truth),
            "in a frame": (predict_frame(bundle, Frame(frame)).mask, framed_truth),
        }
        return {name: ImageScore.of(name, *masks).dice for name, masks in cases.items()}

    samples = validation_scans(bundle, raw)
    results = list(in_threads(dices, enumerate(samples)))
    print(f"Dice on {len(results)} validation scans")
    for name in results[0]:
        print(f"{name:<22} {fmean(result[name] for result in results):.4f}")


if __name__ == "__main__":
    typer.run(main)
