"""Pairs scans with the masks that are named after them."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable

from thyroseg.ingest.findings import UNPAIRED, Findings
from thyroseg.ingest.names import FRAME_SUFFIX, IMAGE_AFFIX, MASK_AFFIX, Entry
from thyroseg.ingest.pair import MaskFile


def pair_by_names(
    images: list[Entry], masks: list[Entry], findings: Findings
) -> tuple[dict[str, list[MaskFile]], list[Entry], list[Entry]]:
    """Each scan's masks by its path, and the scans and masks that are left."""
    found: dict[str, list[MaskFile]] = {}
    for _ in range(2 if masks else 0):
        for stem_of in (str, _without_frame, lambda stem: IMAGE_AFFIX.sub("", stem)):
            images, masks = _pair_by(stem_of, images, masks, found, findings)
        images, masks = _pair_by_folder(images, masks, found)
        # Some tools put masks one folder deeper, under their class.
        masks = [mask._replace(place=posixpath.dirname(mask.place)) for mask in masks]
    return found, images, masks


def _without_frame(stem: str) -> str:
    return FRAME_SUFFIX.sub("", stem)


def _grouped(entries: Iterable[Entry], stem_of: Callable[[str], str]) -> dict[tuple, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.split, entry.place, stem_of(entry.stem)].append(entry)
    return groups


def _pair_by(
    stem_of: Callable[[str], str],
    images: list[Entry],
    masks: list[Entry],
    found: dict[str, list[MaskFile]],
    findings: Findings,
) -> tuple[list[Entry], list[Entry]]:
    """Adds to `found`, and returns the images and masks that are left."""
    images_by_key, masks_by_key = _grouped(images, stem_of), _grouped(masks, stem_of)
    for key in [key for key in images_by_key if key in masks_by_key]:
        (image, *others), own = images_by_key.pop(key), masks_by_key.pop(key)
        files = [MaskFile(_frame_of(mask, image), mask.path) for mask in own]
        if others or overlap(files):
            names = ", ".join(entry.path for entry in (image, *others, *own))
            findings.problems[UNPAIRED].append(f"{names} share a name; keep one scan and one mask")
        else:
            found[image.path] = files
    images, masks = (
        [e for group in left.values() for e in group] for left in (images_by_key, masks_by_key)
    )
    return images, masks


def _pair_by_folder(
    images: list[Entry], masks: list[Entry], found: dict[str, list[MaskFile]]
) -> tuple[list[Entry], list[Entry]]:
    """3D Slicer calls every file Segmentation, which is clear where its folder has one scan."""
    scans, taken = _grouped(images, lambda _: ""), set()
    for key, (mask, *others) in _grouped(masks, lambda _: "").items():
        if not (others or MASK_AFFIX.sub("", mask.stem)) and len(scans.get(key, ())) == 1:
            found[scans[key][0].path] = [MaskFile(None, mask.path)]
            taken |= {mask, *scans[key]}
    return [e for e in images if e not in taken], [e for e in masks if e not in taken]


def overlap(masks: Iterable[MaskFile]) -> bool:
    frames = [mask.frame for mask in masks]
    return len(set(frames)) < len(frames) or (None in frames and len(frames) > 1)


def _frame_of(mask: Entry, image: Entry) -> int | None:
    suffix = FRAME_SUFFIX.search(mask.stem)
    return int(suffix[1]) if suffix and not FRAME_SUFFIX.search(image.stem) else None
