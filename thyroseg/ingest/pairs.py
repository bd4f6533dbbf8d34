"""A scan's file and where its labels lie, and the pairing of the two by their names."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from thyroseg.ingest.findings import UNPAIRED, Findings
from thyroseg.ingest.formats.legends import Legend
from thyroseg.ingest.formats.listed import Listed, Picture
from thyroseg.ingest.names import FRAME_SUFFIX, IMAGE_AFFIX, MASK_AFFIX, Entry, SplitName


class LabelFile(NamedTuple):
    frame: int | None
    """The one frame that it is for, or None if it is for the whole scan file."""
    path: str
    entry: tuple[Listed, Picture] | None = None
    """Where the file lists many scans."""
    is_dicom_seg: bool = False


@dataclass(slots=True, eq=False)
class Pair:
    """Paths are below the user's folder."""

    image: str
    labels: tuple[LabelFile, ...]
    """Empty for a scan that nobody has labelled."""
    split: SplitName | None
    place: tuple[str, ...]
    stem: str
    legend: Legend
    left_out: str = ""
    """Why it is not read, if it is not."""


class Pairing(NamedTuple):
    found: dict[str, list[LabelFile]]
    """By each scan's path."""
    images: list[Entry]
    masks: list[Entry]
    """Those that are left."""


def pair_by_names(images: list[Entry], masks: list[Entry], findings: Findings) -> Pairing:
    """Pairs each scan with the labels that are named after it, the closest names first."""
    pairing = Pairing({}, images, masks)
    for _ in range(2 if masks else 0):
        for shorten in (str, _drop_frame, lambda stem: IMAGE_AFFIX.sub("", stem)):
            pairing = _pair_by_stem(shorten, pairing, findings)
        found, images, masks = _pair_by_folder(pairing)
        # Some tools put masks one folder deeper, under their class.
        raised = [m._replace(folder=m.folder._replace(place=m.folder.place[:-1])) for m in masks]
        pairing = Pairing(found, images, raised)
    return pairing


def do_overlap(labels: Iterable[LabelFile]) -> bool:
    """Tells whether two of a scan's label files speak of one frame."""
    frames = [label.frame for label in labels]
    return len(set(frames)) < len(frames) or (None in frames and len(frames) > 1)


def leave_labels_out(labels: Iterable[LabelFile], cause: str, findings: Findings) -> None:
    """Accounts for label files that go unread, or for their annotations where they list many."""
    for label in labels:
        if not label.entry:
            findings.unused_files[label.path] = cause
        elif count := label.entry[0].count(label.entry[1]):
            findings.unused_annotations[label.path, cause] += count


def _drop_frame(stem: str) -> str:
    return FRAME_SUFFIX.sub("", stem)


def _group(entries: Iterable[Entry], shorten: Callable[[str], str]) -> dict[tuple, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.folder.split, entry.folder.place, shorten(entry.stem)].append(entry)
    return groups


def _pair_by_stem(shorten: Callable[[str], str], pairing: Pairing, findings: Findings) -> Pairing:
    images, masks = _group(pairing.images, shorten), _group(pairing.masks, shorten)
    for key in [key for key in images if key in masks]:
        (image, *others), own = images.pop(key), masks.pop(key)
        files = [LabelFile(_find_frame(mask, image), mask.path) for mask in own]
        if others or do_overlap(files):
            paths = [entry.path for entry in (image, *others, *own)]
            line = f"{', '.join(paths)} share a name; keep one scan and one mask"
            findings.add_problem(UNPAIRED, line, *paths)
        else:
            pairing.found[image.path] = files
    left = ([entry for group in side.values() for entry in group] for side in (images, masks))
    return Pairing(pairing.found, *left)


def _pair_by_folder(pairing: Pairing) -> Pairing:
    """Pairs a file that is just called Segmentation, as in 3D Slicer, with its folder's scan."""
    found, images, masks = pairing
    scans, taken = _group(images, lambda _: ""), set()
    for key, (mask, *others) in _group(masks, lambda _: "").items():
        if not (others or MASK_AFFIX.sub("", mask.stem)) and len(scans.get(key, ())) == 1:
            found[scans[key][0].path] = [LabelFile(None, mask.path)]
            taken |= {mask, *scans[key]}
    return Pairing(found, *([e for e in side if e not in taken] for side in (images, masks)))


def _find_frame(mask: Entry, image: Entry) -> int | None:
    suffix = FRAME_SUFFIX.search(mask.stem)
    return int(suffix[1]) if suffix and not FRAME_SUFFIX.search(image.stem) else None
