"""How often a still's nodule is exactly one lesion in a synthetic clip of that still.

python -m benchmarks.lesions --model fast    # after `dvc repro fetch`
"""

import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import typer

import thyroseg
from benchmarks.clips import clip_of, moved, movements, write_video
from benchmarks.validation_scans import ModelName, validation_scans
from thyroseg import Model
from thyroseg.common import paths
from thyroseg.common.progress import tracked

FRAMES = 20
# Of the smaller of the two. A lesion with less of it in a frame is some other structure.
SAME_NODULE = 0.3


def outcomes_of(grey: np.ndarray, model: Model, seed: int, file: Path) -> Counter[str]:
    rng, grey = np.random.default_rng(seed), grey[: len(grey) // 2 * 2, : grey.shape[1] // 2 * 2]
    (still,) = thyroseg.predict(grey, model).frames
    matrices = movements(grey.shape, FRAMES, rng)
    write_video(file, clip_of(grey, matrices, rng), crf="20", preset="ultrafast")
    clip = thyroseg.predict(file, model)
    outcomes, claimed = Counter[str](), set[int | None]()
    for nodule in still.found:
        mask, lesions = still.painted([nodule]).view(np.uint8), set()
        for frame, matrix in zip(clip.frames, matrices, strict=True):
            there = moved(mask, matrix, cv2.BORDER_CONSTANT).view(bool)
            for found in frame.found:
                shared = np.count_nonzero(found.box.of(there) & found.mask)
                if shared and shared >= SAME_NODULE * min(found.area, there.sum()):
                    lesions.add(found.lesion)
        outcomes[("no lesion", "exactly one lesion", "several lesions")[min(len(lesions), 2)]] += 1
        outcomes["sharing a lesion with another of the still's"] += bool(lesions & claimed)
        claimed |= lesions
    outcomes["nodules in the stills"] += len(still.found)
    outcomes["lesions that are none of them"] += len(clip.lesions) - len(claimed)
    return outcomes


def main(raw: Path = paths.RAW, chosen: ModelName = "accurate") -> None:
    model, totals = thyroseg.load_model(chosen), Counter[str]()
    samples = validation_scans(model, raw)
    with tempfile.TemporaryDirectory() as folder:
        for seed, sample in enumerate(tracked(samples, "clips", len(samples))):
            totals.update(outcomes_of(sample.image(raw), model, seed, Path(folder, "clip.mp4")))
    print(f"{len(samples)} synthetic clips of {FRAMES} frames")
    for name, count in totals.most_common():
        print(f"{name}: {count} ({count / totals['nodules in the stills']:.1%})")


if __name__ == "__main__":
    typer.run(main)
