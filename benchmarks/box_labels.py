"""What it costs to have boxes or calipers in place of outlines.

python -m benchmarks.box_labels sweeps     # the outlines that `fetch` makes, on unseen scans
python -m benchmarks.box_labels training   # `rapid` on TN3K's boxes, against its masks
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import typer

from thyroseg.common.dvc_command import DVC, dvc_environment
from thyroseg.ingest.box_outlines import complete_mask
from thyroseg.ingest.formats.shapes import bound_calipers
from thyroseg.ingest.manifest import read_manifest
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.project.init import init_project
from thyroseg.scan_area.cropping import find_nodules, jitter_box
from thyroseg.scans.box import Box
from thyroseg.scans.masks import read_mask
from thyroseg.scans.shapes import find_outlines
from thyroseg.settings.fetch import FOLDS, Choices

RAPID = ("recipe=rapid", "models.compact.encoder=convnext_atto.d2_in1k")
app = typer.Typer()


def place_calipers(nodule: np.ndarray) -> Box:
    """Measures the longest diameter, and the longest chord at right angles to it."""
    hull = cv2.convexHull(np.concatenate(find_outlines(nodule)))[:, 0] + 0.5
    lengths = np.linalg.norm(hull[:, None] - hull, axis=2)
    longest = hull[list(np.unravel_index(lengths.argmax(), lengths.shape))]
    along = (longest[1] - longest[0]) / lengths.max()
    points = np.argwhere(nodule)[:, ::-1] + 0.5
    steps = np.rint(points @ along).astype(int)
    chord = points[steps == steps.min() + np.bincount(steps - steps.min()).argmax()]
    across = chord @ (along[::-1] * (-1, 1))
    box = bound_calipers(longest, chord[[across.argmin(), across.argmax()]], nodule.shape)
    return box or Box.bounding(nodule)


def draw_by_hand(box: Box, mask: np.ndarray, name: str) -> Box:
    """Moves each side by up to a tenth, the same way for the same scan."""
    return jitter_box(box, np.random.default_rng(list(name.encode()))).overlap(Box.covering(mask))


@app.command()
def sweeps() -> None:
    """Prints the Dice of the model's outlines, by what it was given."""
    prompts: dict[str, Callable[[Box, np.ndarray, str], Box]] = {
        "tight boxes": lambda box, *_: box,
        "boxes with each side moved by up to 10%": draw_by_hand,
        "two calipers": lambda _, nodule, __: place_calipers(nodule),
    }
    dices = defaultdict(list)

    def score(scan: Scan, pixels: Pixels) -> None:
        truth = pixels.outlines
        for name, prompt in prompts.items() if scan.area else ():
            boxes = [prompt(box, nodule, scan.id) for box, nodule in find_nodules(truth)]
            mask = complete_mask(pixels._replace(outlines=np.zeros_like(truth), boxes=boxes))
            dices[name].append(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))

    read_manifest(Path(os.environ["SWEEPS_PATH"]), Choices(), score)
    for name, own in dices.items():
        print(f"{name}: Dice {np.mean(own):.3f} on {len(own)} frames")


def lay_out(tn3k: Path, masks: Path, boxes: Path) -> None:
    """Writes trainval with its masks, and again with boxes alone. Fold 0 is `val` in both."""
    for kind in ("image", "mask"):
        shutil.copytree(tn3k / f"trainval-{kind}", masks / f"{kind}s")
    shutil.copytree(masks / "images", boxes / "images")
    (boxes / "labels").mkdir()
    for file in (masks / "masks").iterdir():
        mask = read_mask(file)
        drawn = [draw_by_hand(box, mask, file.stem) for box, _ in find_nodules(mask)]
        sizes = np.tile(mask.shape[::-1], 2)
        lines = [[0, *np.divide([*box.centre, box.width, box.height], sizes)] for box in drawn]
        np.savetxt(boxes / f"labels/{file.stem}.txt", lines, "%g")
    rows = read_manifest(masks, Choices()).rows
    # A near copy goes with its twin, which the official folds part.
    held_out = {row.patient for row in rows if int(row.pair.stem) % FOLDS == 0}
    splits = {row.pair.image: "val" if row.patient in held_out else "train" for row in rows}
    for folder in (masks, boxes):
        table = ["file,split", *map(",".join, splits.items())]
        (folder / "patients.csv").write_text("\n".join(table))


@app.command()
def training() -> None:
    """Trains on each folder through the pipeline, and scores both models on the true masks."""
    with tempfile.TemporaryDirectory() as scratch:
        masks, boxes = (Path(scratch, name) for name in ("masks", "boxes"))
        lay_out(Path(os.environ["TN3K_PATH"]), masks, boxes)
        command = [sys.executable, "-m", "thyroseg", "evaluate", str(masks), "--split", "val"]
        for folder in (masks, boxes):
            init_project(project := folder.with_suffix(".project"), False, folder)
            options = [word for each in RAPID for word in ("-S", each)]
            run = [*DVC, "exp", "run", *options]
            subprocess.run(run, cwd=project, env=dvc_environment(), check=True)
            command += ["--model", str(project / "data/model.thyroseg")]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    app()
