"""Scores one folder of masks against another."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from thyroseg.errors import UserError
from thyroseg.parallel import in_threads
from thyroseg.scans.listing import files_under, is_output, without_extension
from thyroseg.scans.masks import read_mask
from thyroseg.scans.reading import read_own_mask
from thyroseg.scoring.image import ImageScore


def score_folders(predicted_folder: Path, truth_folder: Path) -> list[ImageScore]:
    predicted, truth = _by_stem(predicted_folder), _by_stem(truth_folder)
    for ours, theirs, other_folder in (
        (truth, predicted, predicted_folder),
        (predicted, truth, truth_folder),
    ):
        if unpaired := [path for stem, path in ours.items() if stem not in theirs]:
            more = f", nor have {len(unpaired) - 1} more" if len(unpaired) > 1 else ""
            raise UserError(f"{unpaired[0]} has no mask of its name in {other_folder}{more}")

    from_predict = is_output(predicted_folder)

    def read_predicted(path: Path) -> np.ndarray:
        """A model's own mask is scored whatever its shape."""
        is_own = from_predict and _is_plain_grey_png(path)
        return read_own_mask(path) if is_own else read_mask(path)

    def score(stem: str) -> ImageScore:
        ours, theirs = read_predicted(predicted[stem]), read_mask(truth[stem])
        if ours.shape != theirs.shape:
            raise UserError(
                f"{predicted[stem]} is {ours.shape[1]} x {ours.shape[0]} pixels, "
                f"but {truth[stem]} is {theirs.shape[1]} x {theirs.shape[0]}"
            )
        return ImageScore.of(stem.encode(errors="backslashreplace").decode(), ours, theirs)

    return list(in_threads(score, truth))


def _is_plain_grey_png(path: Path) -> bool:
    """As `predict` writes them. An editor may save a corrected one in colour or in layers."""
    with suppress(OSError), Image.open(path, formats=["PNG"]) as image:
        return image.mode == "L"
    return False


def _by_stem(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    masks: dict[str, Path] = {}
    for path in files_under(folder):
        stem = without_extension(path.relative_to(folder))
        if stem in masks:
            raise UserError(f"{masks[stem]} and {path} have the same stem; keep one")
        masks[stem] = path
    if not masks:
        raise UserError(f"{folder} holds no masks")
    return masks
