"""A model bundle: one zip that holds an ONNX graph and its description. Nothing is pickled."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedReader
from itertools import count
from os import PathLike
from pathlib import Path

from thyroseg.bundle.description import BUNDLE_FORMAT, Description
from thyroseg.common.errors import FAULTS, UserError, describe_fault

DESCRIPTION, GRAPH, TRAINED_ON = "bundle.json", "model.onnx", "trained_on.bin"
ACCURATE = Path(__file__).with_name("shipped") / "accurate.thyroseg"
FAST, BOXED = ACCURATE.with_stem("fast"), ACCURATE.with_stem("boxed")
SHIPPED = {"accurate": ACCURATE, "fast": FAST, "boxed": BOXED}
MAX_BYTES = 2**31  # ONNX's own limit.


class DamagedBundle(UserError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} is damaged, or is not a thyroseg model bundle")


@dataclass(frozen=True)
class Bundle:
    description: Description
    graph: bytes = field(repr=False)
    """Empty in an ensemble, whose members have the graphs."""
    trained_on: bytes | None = field(default=None, repr=False)
    """The sketches of its training scans, end to end. None where they cannot be known."""
    sha256: str = ""
    """Of the file that it was read from."""
    members: tuple[Bundle, ...] = ()

    def write(self, path: Path, deflate: bool = False) -> None:
        packing = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        with zipfile.ZipFile(path, "w") as archive:
            parts = {_member_folder(n): each for n, each in enumerate(self.members, start=1)}
            for folder, part in ({"": self} | parts).items():
                described = part.description.model_dump_json(indent=2)
                archive.writestr(zipfile.ZipInfo(folder + DESCRIPTION), described)
                if part.graph:
                    archive.writestr(zipfile.ZipInfo(folder + GRAPH), part.graph, packing)
            if self.trained_on is not None:
                archive.writestr(zipfile.ZipInfo(TRAINED_ON), self.trained_on)


def _member_folder(number: int) -> str:
    return f"member_{number}/"


def bundle_path(name_or_path: str | PathLike[str]) -> Path:
    is_shipped = isinstance(name_or_path, str) and name_or_path in SHIPPED
    return SHIPPED[str(name_or_path)] if is_shipped else Path(name_or_path)


def read_bundle(name_or_path: str | PathLike[str]) -> Bundle:
    path = bundle_path(name_or_path)
    if not path.is_file():
        raise UserError(
            f"{path} is not a file; choose accurate, fast, or a bundle such as the export "
            "stage's data/model.thyroseg"
        )
    # Opened once, so the hash is of what was read even if `dvc repro` replaces the file.
    with path.open("rb") as file:
        try:
            return _unzipped(file, path)
        except UserError:
            raise
        except FAULTS as fault:
            raise UserError(f"{path}: {describe_fault(fault)}") from None
        except Exception:  # zipfile, zlib, json and pydantic each have their own.
            raise DamagedBundle(path) from None


def _unzipped(file: BufferedReader, path: Path) -> Bundle:
    with zipfile.ZipFile(file) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise UserError(f"{path} is over the limit of 2 GB")
        content = json.loads(archive.read(DESCRIPTION))
        if content["format"] > BUNDLE_FORMAT:
            raise UserError(
                f"{path} is a format {content['format']} bundle, and this release reads up to "
                f"format {BUNDLE_FORMAT}; upgrade thyroseg"
            )
        description, members = Description.model_validate(content), tuple(_members(archive))
        graph = b"" if members else archive.read(GRAPH)
        is_listed = TRAINED_ON in archive.namelist()
        trained_on = archive.read(TRAINED_ON) if is_listed else _known_without_a_list(description)
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256")
    return Bundle(description, graph, trained_on, digest.hexdigest(), members)


def _members(archive: zipfile.ZipFile) -> Iterator[Bundle]:
    for folder in map(_member_folder, count(1)):
        if folder + DESCRIPTION not in archive.namelist():
            return
        description = Description.model_validate_json(archive.read(folder + DESCRIPTION))
        yield Bundle(description, archive.read(folder + GRAPH))


def _known_without_a_list(description: Description) -> bytes | None:
    """The shipped models' list covers TN3K's first fold."""
    data = description.training_data
    is_first_fold = (data.get("dataset"), data.get("fold")) == ("tn3k", 0)
    return read_bundle(FAST).trained_on if is_first_fold else None
