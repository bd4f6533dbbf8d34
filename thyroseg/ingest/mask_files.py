"""From any kind of mask or label file to the nodule's mask in a frame."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroseg.ingest.formats.labelme import LabelMeFile
from thyroseg.ingest.formats.legend import ColouredMask, Legend
from thyroseg.ingest.formats.region import (
    Label,
    NoNodule,
    OtherLength,
    Region,
    chosen_mask,
    require_size,
)
from thyroseg.ingest.pair import MaskFile, Pair
from thyroseg.scans.frame import Frame, UnreadableScan
from thyroseg.scans.labels import chosen_labels, label_values, only_label
from thyroseg.scans.masks import refuse_a_scan, refuse_odd_shapes
from thyroseg.scans.paint import Colour, find_colours
from thyroseg.scans.reading import holds_voxels, read_frames, read_head
from thyroseg.settings.fetch import Labels


class Reading(NamedTuple):
    mask: np.ndarray
    labels: tuple[Label, ...]
    """All that the file has in this frame, chosen or not."""
    colours: tuple[tuple[int, Colour], ...] = ()
    """What each label was painted in, if it was."""


MaskReader = Callable[[Frame, Labels | None], Reading | None]
"""Called with the scan's frames in order. None for a frame that nobody labelled."""
RegionsIn = Callable[[Frame], list[Region] | None]


def reader_of(root: Path, pair: Pair, file: MaskFile) -> MaskReader:
    if regions_in := _regions_in(root, pair, file):
        return partial(_from_regions, regions_in)
    pictures = frames_in(root / file.path, as_mask=True)
    return partial(_from_picture, chain([next(pictures)], pictures), file, pair.legend)


def frames_in(path: Path, as_mask: bool = False) -> Iterator[Frame]:
    _require_a_file(path)
    try:
        with path.open("rb") as file:
            yield from read_frames(file, as_mask, path.name)
    except OSError as error:
        raise UnreadableScan(error.strerror) from None


def _regions_in(root: Path, pair: Pair, file: MaskFile) -> RegionsIn | None:
    """None for a plain picture. pydicom and nibabel are slow to import."""
    if file.entry:
        listed, picture = file.entry
        return partial(listed.regions_of, picture, is_one_of_a_loop=bool(file.frame))
    path = root / file.path
    _require_a_file(path)
    if file.is_dicom_seg:
        from thyroseg.ingest.formats.dicom_seg import Segmentation

        return Segmentation(path, root / pair.image).regions_in
    if path.suffix.lower() == ".json":
        return LabelMeFile(path, file.frame).regions_in
    if _holds_voxels(path):
        from thyroseg.ingest.formats.label_maps import LabelMap

        voxel_scan = root / pair.image if _holds_voxels(root / pair.image) else None
        return LabelMap(path, file.frame, pair.legend.names, voxel_scan).regions_in
    return ColouredMask(path, pair.legend).regions_in if pair.legend.colours else None


def _from_regions(regions_in: RegionsIn, frame: Frame, chosen: Labels | None) -> Reading | None:
    if (regions := regions_in(frame)) is None:
        return None
    held = tuple(dict.fromkeys(region.label for region in regions))
    if not chosen and len({label.kind or label.value for label in held}) > 1:
        return Reading(np.zeros(frame.grey.shape, bool), held)  # The nodule's is yet to be named.
    mask = chosen_mask(regions, chosen, frame.grey.shape)
    _require_a_nodule(refuse_odd_shapes, mask)
    return Reading(mask, held)


def _from_picture(
    pictures: Iterator[Frame], file: MaskFile, legend: Legend, frame: Frame, chosen: Labels | None
) -> Reading:
    picture = next(pictures)
    if picture.count != (1 if file.frame else frame.count):
        raise OtherLength(picture.count)
    levels = picture.grey
    require_size(frame, *levels.shape)
    values = label_values(levels)
    _require_a_nodule(refuse_a_scan, levels)
    mask = only_label(levels)
    if chosen:
        candidates = {*legend.names, *(each for each in chosen if isinstance(each, int))}
        wanted = [v for v in sorted(candidates) if Label(legend.names.get(v), v).is_among(chosen)]
        mask = chosen_labels(levels, values, wanted)
    if chosen or len(values) < 2:  # Else the nodule's label is yet to be chosen.
        _require_a_nodule(refuse_odd_shapes, mask)
    held = tuple(Label(legend.names.get(value), value) for value in values)
    return Reading(
        mask, held, () if picture.colour is None else tuple(find_colours(picture.colour))
    )


def _require_a_nodule(refuse: Callable[[np.ndarray], None], pixels: np.ndarray) -> None:
    try:
        refuse(pixels)
    except UnreadableScan as cause:
        raise NoNodule(cause) from None


def _holds_voxels(path: Path) -> bool:
    with path.open("rb") as file:
        return holds_voxels(read_head(file), path.name)


def _require_a_file(path: Path) -> None:
    if not path.is_file():
        raise UnreadableScan("not a regular file, or a broken link")
