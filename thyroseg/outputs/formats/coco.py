"""COCO's JSON, with each outline as a run-length mask, which keeps every pixel."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from pycocotools import mask as run_lengths

from thyroseg.common.journal import LABELLED
from thyroseg.common.version import __version__
from thyroseg.outputs.formats.subject import FOR_RESEARCH, Output, Subject

CATEGORY = {"id": 1, "name": "nodule", "supercategory": "thyroid"}
SAID_ELSEWHERE = ("mask", "file", "frame", "note", "status")
Image = dict[str, Any]
"""A COCO image with its annotations inside it, and without ids."""


def list_files(subject: Subject) -> Iterator[Output]:
    """Yields one COCO file for the source."""
    yield Output("coco.json", lambda file: write_coco(list_images(subject), file))


def list_images(subject: Subject) -> list[Image]:
    """Gives COCO's entry for each frame that was measured."""
    return [
        {
            # To COCO a file is one picture, so a frame goes by the name of its mask.
            "file_name": f"{frame.stem_in(subject.stem)}.png" if frame.count > 1 else subject.name,
            "height": frame.shape[0],
            "width": frame.shape[1],
            "source": subject.name,
            "frame": frame.number,
            "status": frame.status,
            "annotations": [
                {
                    "category_id": CATEGORY["id"],
                    "segmentation": _encode_mask(frame.painted([nodule])),
                    "area": nodule.area,
                    "bbox": [*nodule.box[:2], nodule.box.width, nodule.box.height],
                    "iscrowd": 0,
                    "attributes": {
                        key: cell
                        for key, cell in vars(row).items()
                        if cell is not None and key not in SAID_ELSEWHERE
                    },
                }
                for nodule, row in zip(frame.found, frame.nodules, strict=True)
            ],
        }
        for frame in subject.frames
        if frame.has_mask
    ]


def write_coco(images: Iterable[Image], file: IO[bytes]) -> None:
    """Writes these images and their annotations as one COCO file."""
    listed: list[Image] = []
    annotations: list[dict[str, Any]] = []
    for number, image in enumerate(images, start=1):
        listed.append({"id": number} | {k: v for k, v in image.items() if k != "annotations"})
        for annotation in image["annotations"]:
            annotations.append({"id": len(annotations) + 1, "image_id": number} | annotation)
    checked = sum(image.get("status") in LABELLED for image in listed)
    origin = "Model-labelled by thyroseg"
    if checked:
        origin = f"Outlined by thyroseg; a person accepted or corrected {checked} of {len(listed)}"
    info = {"description": f"{origin}, {FOR_RESEARCH}", "version": __version__}
    content = {"info": info, "categories": [CATEGORY], "images": listed, "annotations": annotations}
    file.write(json.dumps(content).encode())


def _encode_mask(mask: np.ndarray) -> dict[str, Any]:
    encoded = run_lengths.encode(np.asfortranarray(mask.view(np.uint8)))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}
