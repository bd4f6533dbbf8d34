"""NRRD: a segmentation as 3D Slicer saves one, and the scan on the same grid. Frames are slices."""

import gzip
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import nrrd
import numpy as np

from thyroseg.inference.nodule import OUTLINE_RGB
from thyroseg.inference.outlines import FrameOutlines
from thyroseg.outputs.formats.subject import NoValidObject, Output, Subject
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.scans.frame import Spacing
from thyroseg.scans.sources import read_source

COLOUR = " ".join(f"{level / 255:.2g}" for level in OUTLINE_RGB)


def list_files(subject: Subject) -> Iterator[Output]:
    """Yields the source's scan and its segmentation, as NRRD files for 3D Slicer."""
    frames = subject.measured_frames
    if len({frame.shape for frame in subject.frames}) > 1:
        raise NoValidObject("its frames differ in size")
    shape, count = frames[0].shape, len(subject.frames)
    geometry, lesions = (
        _describe_geometry(subject.spacing) | {"content": subject.origin},
        len(subject.lesions),
    )
    kind = np.min_scalar_type(lesions)

    def labels(frame: FrameOutlines) -> np.ndarray:
        plane = np.zeros(shape, kind)
        for nodule in frame.found:
            nodule.paint(plane, nodule.lesion or 0)
        return plane

    def write_labels(file: IO[bytes]) -> None:
        _write_header(
            file, geometry | _describe_segments(lesions) | {"encoding": "gzip"}, shape, count, kind
        )
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            packed.writelines(labels(frame).data for frame in subject.frames)

    def write_scan(file: IO[bytes]) -> None:
        # Speckle hardly compresses, and trying would take longer than the model does.
        _write_header(file, geometry | {"encoding": "raw"}, shape, count, np.dtype(np.uint8))
        file.writelines(tissue.tobytes() for tissue in _read_tissue(subject))

    yield Output(f"nrrd/{subject.stem}.seg.nrrd", write_labels)
    yield Output(f"nrrd/{subject.stem}.scan.nrrd", write_scan)


def _describe_geometry(spacing: Spacing | None) -> dict[str, Any]:
    return {
        "space": "left-posterior-superior",
        "space directions": np.diag([*spacing, 1.0]) if spacing else np.eye(3),
        "space origin": np.zeros(3),
        "kinds": ["domain"] * 3,
        **({"space units": ["mm"] * 3} if spacing else {}),
    }


def _describe_segments(lesions: int) -> dict[str, str]:
    fields = {"Segmentation_MasterRepresentation": "Binary labelmap"}
    for index in range(lesions):
        number = index + 1
        own = {"ID": f"lesion_{number}", "Name": f"nodule {number}", "LabelValue": number}
        own |= {"Layer": 0, "Color": COLOUR}
        fields |= {f"Segment{index}_{key}": str(value) for key, value in own.items()}
    return fields


def _write_header(
    file: IO[bytes], fields: dict[str, Any], shape: tuple[int, int], count: int, kind: np.dtype
) -> None:
    """Has pynrrd describe one pixel, since it takes a whole array, which can be gigabytes."""
    nrrd.write(described := io.BytesIO(), np.zeros((1, 1, 1), kind), dict(fields))
    header = described.getvalue().partition(b"\n\n")[0]
    sizes = f"sizes: {shape[1]} {shape[0]} {count}".encode()
    file.write(re.sub(rb"(?m)^sizes: .*$", sizes, header) + b"\n\n")


def _read_tissue(subject: Subject) -> Iterator[np.ndarray]:
    wanted = {frame.number for frame in subject.frames}
    for frame, areas in read_frames_with_panes(
        partial(read_source, subject.source), subject.layout
    ):
        if frame.number in wanted:
            yield keep_tissue_alone(frame.grey, areas)
