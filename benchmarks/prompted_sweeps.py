"""Scores a lesion that is outlined from boxes, on real sweeps as `benchmarks.sweeps` takes them.

python -m benchmarks.prompted_sweeps FOLDER [--seed 0] [--replay backwards]
"""

from pathlib import Path
from statistics import fmean

import numpy as np
import typer

import thyroseg
from benchmarks.sweeps import Replay, read_replayed
from thyroseg.scan_area.cropping import jitter_box
from thyroseg.scans.box import Box

PROMPTS = {"one box, on the largest frame": 1, "three: the first, the largest and the last": 3}


def score_prompts(clip: Path, seed: int, replay: Replay) -> list[float]:
    """Gives the lesion's Dice over all frames at once, for each way to prompt."""
    frames = read_replayed(clip, replay)
    truth = read_replayed(clip.with_name(f"{clip.stem}_mask.tif"), replay) > 127
    areas, rng = truth.sum((1, 2)), np.random.default_rng([seed, *clip.stem.encode()])
    places = [areas.argmax(), *np.flatnonzero(areas)[[0, -1]]]
    drawn = {int(at) + 1: jitter_box(Box.bounding(truth[at]), rng) for at in dict.fromkeys(places)}
    dices = []
    for count in PROMPTS.values():
        result = thyroseg.predict(frames, boxes=dict(list(drawn.items())[:count]))
        found = np.stack([frame.painted(frame.found) for frame in result.frames])
        dices.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
    return dices


def main(folder: Path, seed: int = 0, replay: Replay = "plain") -> None:
    scores = [score_prompts(clip, seed, replay) for clip in sorted(folder.glob("*.mp4"))]
    for prompt, dices in zip(PROMPTS, zip(*scores, strict=True), strict=True):
        print(f"{prompt}: prompted lesion Dice {fmean(dices):.3f} on {len(dices)} sweeps, {replay}")


if __name__ == "__main__":
    typer.run(main)
