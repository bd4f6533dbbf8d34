"""Scores one folder of masks against another."""

from pathlib import Path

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

    # A model's own mask is scored whatever its shape.
    read_predicted = read_own_mask if is_output(predicted_folder) else read_mask

    def score(stem: str) -> ImageScore:
        ours, theirs = read_predicted(predicted[stem]), read_mask(truth[stem])
        if ours.shape != theirs.shape:
            raise UserError(
                f"{predicted[stem]} is {ours.shape[1]} x {ours.shape[0]} pixels, "
                f"but {truth[stem]} is {theirs.shape[1]} x {theirs.shape[0]}"
            )
        return ImageScore.of(stem.encode(errors="backslashreplace").decode(), ours, theirs)

    return list(in_threads(score, truth))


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
