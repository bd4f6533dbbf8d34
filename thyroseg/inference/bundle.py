"""A model bundle: one zip that holds an ONNX graph and its description. Nothing is pickled."""

import hashlib
import json
import os
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from thyroseg.errors import UserError
from thyroseg.frozen import Frozen

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when the library loads.
import onnxruntime

BUNDLE_FORMAT = 1
DESCRIPTION, GRAPH, TRAINED_ON = "bundle.json", "model.onnx", "trained_on.bin"
ACCURATE, FAST = (
    Path(__file__).with_name("shipped") / f"{n}.thyroseg" for n in ("accurate", "fast")
)
SHIPPED = {"accurate": ACCURATE, "fast": FAST, "shipped": ACCURATE}
MAX_BYTES = 2**31  # ONNX's own limit.
FATAL_ONLY = 4


class Preprocessing(Frozen):
    """A field with one choice is there to tell other programs what to do."""

    image_size: int = Field(gt=0)
    crop: Literal["scan_area"] = "scan_area"
    resize: Literal["stretch_to_square"] = "stretch_to_square"
    pixels: Literal["grey_0_to_1"] = "grey_0_to_1"


class Description(Frozen):
    format: int = BUNDLE_FORMAT
    thyroseg_version: str
    model: str
    encoder: str | None
    parameters: int
    preprocessing: Preprocessing
    threshold: float = Field(gt=0, lt=1)
    min_area: float = Field(ge=0, lt=1)
    mirror: bool
    """Whether the graph averages over the mirror image."""
    training_data: dict[str, str | int]
    scores: dict[str, dict[str, int | float]]


class Bundle:
    """Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UserError(
                f"{path} is not a file; choose accurate, fast, or a bundle such as the export "
                "stage's data/model.thyroseg"
            )
        self.path = path
        try:
            self.description, graph = unpack(path)
            self._session = _start_session(graph)
            shapes = [
                (end.name, end.shape)
                for end in (*self._session.get_inputs(), *self._session.get_outputs())
            ]
        except (UserError, PermissionError):
            raise
        except Exception:  # zipfile, json, pydantic and onnxruntime each have their own.
            raise UserError(f"{path} is damaged, or is not a thyroseg model bundle") from None
        shape = [1, 1, *[self.description.preprocessing.image_size] * 2]
        if shapes != [("grey", shape), ("probability", shape)]:
            raise UserError(f"{path} is damaged: its graph does not fit its description")

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def name(self) -> str:
        """Every run exports under one file name, so the content tells them apart."""
        return f"{self.path.stem}@{self.sha256[:8]}"

    def probability(self, pixels: np.ndarray) -> np.ndarray:
        """(S, S) uint8 to (S, S) float32."""
        (output,) = self._session.run(None, {"grey": pixels[None, None] / np.float32(255)})
        return np.asarray(output)[0, 0]


def bundle_path(name_or_path: str) -> Path:
    return SHIPPED.get(name_or_path, Path(name_or_path))


def write_bundle(
    path: Path,
    description: Description,
    graph: bytes,
    trained_on: bytes | None = None,
    deflate: bool = False,
) -> None:
    packing = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), description.model_dump_json(indent=2))
        archive.writestr(zipfile.ZipInfo(GRAPH), graph, packing)
        if trained_on is not None:
            archive.writestr(zipfile.ZipInfo(TRAINED_ON), trained_on)


def unpack(path: Path) -> tuple[Description, bytes]:
    description = read_description(path)
    with zipfile.ZipFile(path) as archive:
        return description, archive.read(GRAPH)


def read_description(path: Path) -> Description:
    with zipfile.ZipFile(path) as archive:
        if any(member.file_size > MAX_BYTES for member in archive.infolist()):
            raise UserError(f"{path} is over the limit of 2 GB")
        content = json.loads(archive.read(DESCRIPTION))
    if content["format"] > BUNDLE_FORMAT:
        raise UserError(
            f"{path} is a format {content['format']} bundle, and this release reads up to "
            f"format {BUNDLE_FORMAT}; upgrade thyroseg"
        )
    return Description.model_validate(content)


def read_trained_on(path: Path) -> bytes | None:
    """The sketches of its training scans, end to end. None where they cannot be known."""
    with zipfile.ZipFile(path) as archive:
        if TRAINED_ON in archive.namelist():
            return archive.read(TRAINED_ON)
    data = read_description(path).training_data
    is_first_fold = (data.get("dataset"), data.get("fold")) == ("tn3k", 0)
    # The shipped models trained on that fold too.
    return read_trained_on(FAST) if is_first_fold else None


def _start_session(graph: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Scans run side by side, which uses the cores better than splitting one.
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
