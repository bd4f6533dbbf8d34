"""`thyroseg.score`: predicted masks against true ones, as arrays, files or folders."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from thyroseg.common.errors import UserError
from thyroseg.common.threads import in_threads
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.summary import summarise
from thyroseg.scans.arrays import CHANNELS
from thyroseg.scans.listing import drop_extension, list_files
from thyroseg.scans.masks import read_mask, read_mask_array
from thyroseg.scans.paint import is_black_on_white
from thyroseg.scans.picture import FORMATS

Mask = np.ndarray | str | PathLike[str]


class Named(NamedTuple):
    mask: np.ndarray | Path
    name: str
    """For an error message."""


def score(predicted: Mask | Sequence[Mask], truth: Mask | Sequence[Mask]) -> dict[str, int | float]:
    """The keys of `metrics/test.json`, but for `auc`.

    Give two masks, two lists or stacks of masks in the same order, or two folders, whose files
    are paired by name. A mask is an array or the path of a file.
    """
    if _is_folder(predicted) or _is_folder(truth):
        pairs = _paired_by_stem(_folder(predicted), _folder(truth))
    else:
        ours, theirs = _listed(predicted, "predicted"), _listed(truth, "true")
        if len(ours) != len(theirs) or not ours:
            raise UserError(f"there are {len(ours)} predicted masks, and {len(theirs)} true ones")
        pairs = list(zip(ours, theirs, strict=True))
    return summarise(list(in_threads(lambda pair: _score_pair(*pair), pairs)))


def _score_pair(predicted: Named, truth: Named) -> ImageScore:
    ours, theirs = _read(predicted, is_predicted=True), _read(truth, is_predicted=False)
    # Unless the truth is saved that way too, this is a prediction that covers nearly everything.
    if _is_black_on_white(predicted, only_plain_grey=True) and not _is_black_on_white(truth):
        ours = ~ours
    if ours.shape != theirs.shape:
        raise UserError(
            f"{predicted.name} is {ours.shape[1]} x {ours.shape[0]} pixels, "
            f"but {truth.name} is {theirs.shape[1]} x {theirs.shape[0]}"
        )
    return ImageScore.of("", ours, theirs)


def _read(given: Named, is_predicted: bool) -> np.ndarray:
    if isinstance(given.mask, Path):
        return read_mask(given.mask, is_predicted)
    return read_mask_array(given.mask, given.name)


def _is_black_on_white(given: Named, only_plain_grey: bool = False) -> bool:
    """Tells whether its file was turned round in reading. Programs write plain grey."""
    if isinstance(given.mask, Path):
        with suppress(OSError), Image.open(given.mask, formats=FORMATS) as image:
            is_plain = image.mode in ("1", "L") and not image.has_transparency_data
            may_be = is_plain or not only_plain_grey
            return may_be and is_black_on_white(np.asarray(image.convert("L")))
    return False


def _listed(given: Mask | Sequence[Mask], side: str) -> list[Named]:
    is_stack = isinstance(given, np.ndarray) and given.ndim == 3 and given.shape[-1] not in CHANNELS
    is_list = isinstance(given, Sequence) and not isinstance(given, str)
    masks: list[Any] = list(given) if is_stack or is_list else [given]  # type: ignore[arg-type]
    listed = []
    for index, mask in enumerate(masks):
        if not isinstance(mask, str | PathLike):
            listed.append(Named(np.asarray(mask), f"{side} mask {index}"))
        elif Path(mask).is_file():
            listed.append(Named(Path(mask), str(mask)))
        else:
            raise UserError(f"{mask} is not a folder or a file")
    return listed


def _is_folder(given: object) -> bool:
    return isinstance(given, str | PathLike) and Path(given).is_dir()


def _folder(given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise UserError("a folder of masks can be scored only against another folder")
    return Path(given)


def _paired_by_stem(predicted_folder: Path, truth_folder: Path) -> list[tuple[Named, Named]]:
    predicted, truth = _by_stem(predicted_folder), _by_stem(truth_folder)
    for ours, theirs, other_folder in (
        (truth, predicted, predicted_folder),
        (predicted, truth, truth_folder),
    ):
        if unpaired := [path for stem, path in ours.items() if stem not in theirs]:
            more = f", nor have {len(unpaired) - 1} more" if len(unpaired) > 1 else ""
            raise UserError(f"{unpaired[0]} has no mask of its name in {other_folder}{more}")
    return [
        (Named(predicted[stem], str(predicted[stem])), Named(path, str(path)))
        for stem, path in truth.items()
    ]


def _by_stem(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    masks: dict[str, Path] = {}
    for path in list_files(folder):
        stem = drop_extension(path.relative_to(folder))
        if stem in masks:
            raise UserError(f"{masks[stem]} and {path} have the same stem; keep one")
        masks[stem] = path
    if not masks:
        raise UserError(f"{folder} holds no masks")
    return masks
