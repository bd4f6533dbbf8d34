"""Scores lesions on real sweeps: `NAME.mp4`, with a page for each frame in `NAME_mask.tif`.

python -m benchmarks.sweeps FOLDER [--model fast] [--replay backwards]
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Literal, NamedTuple

import cv2
import numpy as np
import typer

import thyroseg
from benchmarks.validation_scans import ModelName
from thyroseg import Model
from thyroseg.scans.shapes import measure_diameter
from thyroseg.scans.sources import read_source

Replay = Literal["plain", "backwards", "mirrored", "half-rate", "triple-rate"]
NOISE = 3


class Score(NamedTuple):
    dice: float
    """Over all frames at once, between the target and the one lesion that fits it best."""
    diameter_error: float
    """That lesion's diameter over the target's in its largest frame, minus 1; -1 if missed."""
    diameter_spread: float | None
    lesions: int
    share_seen: float
    """Of the frames, by the network."""


def triple_rate(frames: np.ndarray) -> np.ndarray:
    """Puts two noisy blends between each two frames, as a faster scanner might give."""

    def blend() -> Iterator[np.ndarray]:
        rng = np.random.default_rng(0)
        for one, other in pairwise([*frames, frames[-1]]):
            for share in (0, 1 / 3, 2 / 3):
                noise = NOISE * rng.standard_normal(one.shape, np.float32) * (one > NOISE)
                yield (cv2.addWeighted(one, 1 - share, other, share, 0) + noise).clip(0, 255)

    return np.stack([frame.astype(np.uint8) for frame in blend()])


REPLAYS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "backwards": lambda frames: frames[::-1],
    "mirrored": lambda frames: np.ascontiguousarray(frames[..., ::-1]),
    "half-rate": lambda frames: frames[::2],
    "triple-rate": triple_rate,
}


def read_replayed(path: Path, replay: Replay) -> np.ndarray:
    frames = np.stack([frame.grey for frame in read_source(path)])
    return REPLAYS[replay](frames) if replay != "plain" else frames


def score_sweep(clip: Path, model: Model, replay: Replay = "plain") -> Score:
    truth = read_replayed(clip.with_name(f"{clip.stem}_mask.tif"), replay) > 127
    result = thyroseg.predict(clip if replay == "plain" else read_replayed(clip, replay), model)
    shared, areas = np.zeros((2, len(result.lesions) + 1))
    for frame, target in zip(result.frames, truth, strict=True):
        for nodule in frame.found:
            shared[nodule.lesion] += np.count_nonzero(nodule.box.of(target) & nodule.mask)
            areas[nodule.lesion] += nodule.area
    dices = 2 * shared / (areas + np.count_nonzero(truth))
    error, spread = -1.0, None
    if best := int(dices.argmax()):
        lesion = result.lesions[best - 1]
        true_diameter = measure_diameter(max(truth, key=np.count_nonzero))
        error = (lesion.measured.max_diameter_px or 0) / true_diameter - 1
        spread = lesion.diameter_spread
    seen = fmean(not frame.is_interpolated for frame in result.frames)
    return Score(dices.max(), error, spread, len(result.lesions), seen)


def main(folder: Path, chosen: ModelName = "accurate", replay: Replay = "plain") -> None:
    model = thyroseg.load_model(chosen)
    scores = [score_sweep(clip, model, replay) for clip in sorted(folder.glob("*.mp4"))]
    dices, errors, _, lesions, seen = zip(*scores, strict=True)
    print(
        f"{len(scores)} sweeps, {replay}: lesion Dice {fmean(dices):.3f}; diameter error "
        f"{fmean(map(abs, errors)):.1%}, median {median(errors):+.1%}; {errors.count(-1)} missed; "
        f"{fmean(lesions):.2f} lesions a clip; the network saw {fmean(seen):.0%} of the frames"
    )


if __name__ == "__main__":
    typer.run(main)
