"""Times the command on a folder's clips, in turns with another checkout of thyroseg. Linux only.

python -m benchmarks.sweep_speed FOLDER OTHER_CHECKOUT [--model fast]
"""

import tempfile
from pathlib import Path
from statistics import median

import typer

from benchmarks.predict_speed import predict
from benchmarks.validation_scans import ModelName
from thyroseg.scans.sources import read_source


def main(folder: Path, other: Path, chosen: ModelName = "accurate", rounds: int = 3) -> None:
    clips = sorted(folder.glob("*.mp4"))
    frames = sum(next(read_source(clip)).count for clip in clips)
    with tempfile.TemporaryDirectory() as links:
        for clip in clips:
            Path(links, clip.name).symlink_to(clip.resolve())
        runs = [[predict(Path(links), chosen, at) for at in (None, other)] for _ in range(rounds)]
    for name, own in zip(("this checkout", other), zip(*runs, strict=True), strict=True):
        seconds, megabytes = map(median, zip(*own, strict=True))
        print(f"{name}: {frames / seconds:.1f} frames/s, peak memory {megabytes:.0f} MB")
    print("as a multiple:", *(f"{theirs[0] / ours[0]:.2f}" for ours, theirs in runs))


if __name__ == "__main__":
    typer.run(main)
