"""Results in the formats of other tools. Each is written only when it is asked for."""

from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.outputs.formats.subject import Output, Subject

Format = Literal["dicom-seg", "dicom-sr", "nrrd", "coco"]
FORMATS: tuple[str, ...] = get_args(Format)
# Imported when they are used, as their libraries are slow to import.
MODULES = dict(zip(FORMATS, ("dicom_seg", "dicom_sr", "slicer", "coco"), strict=True))


def check_format(given: str) -> str:
    """Refuses a format that cannot be written."""
    if given not in FORMATS:
        raise UserError(f"format {given!r}: choose from {', '.join(FORMATS)}")
    return given


def list_outputs(subject: Subject, kind: str) -> Iterator[Output]:
    """Gives the files of that format, or raises `NoValidObject` where the source can give none."""
    return import_module(f"{__name__}.{MODULES[check_format(kind)]}").list_files(subject)


def save_formats(subject: Subject, kind: str, folder: Path) -> list[Path]:
    """Writes the files of one format, all or none, and replaces no file."""
    paths = []
    with ExitStack() as unfinished:
        for output in list_outputs(subject, kind):
            paths.append(path := folder / output.name)
            if path.exists():
                raise UserError(f"{path} exists; delete it, or choose another folder")
            with unfinished.enter_context(atomic_file(path)).open("wb") as file:
                output.write(file)
    return paths
