"""The tags of a source that its DICOM objects need, with any that cannot be valid left empty."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VM, dictionary_VR
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, TM, validate_value

from thyroseg.outputs.formats.subject import NoValidObject
from thyroseg.scans.reading import is_dicom, read_head
from thyroseg.scans.sources import OpenFile, Source

# They must be there, and may be empty. Anonymisers often delete them.
MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "ReferringPhysicianName"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)
# The patient, the study and the picture's own description. Makers' private groups are odd.
GROUPS = (0x0008, 0x0010, 0x0012, 0x0020, 0x0028, 0x0032, 0x0038)
TEXT = ("AE", "AS", "CS", "DA", "DT", "LO", "LT", "PN", "SH", "ST", "TM", "UC", "UT")
# They know that no February has 31 days.
PARSERS = {"DA": DA, "TM": TM}
# DICOM's forerunner wrote 1961.02.03 and 12:30:00.
OLD_SEPARATORS = {"DA": ".", "TM": ":"}
SEXES = ("M", "F", "O")
UTF_8 = "ISO_IR 192"


def read_tags(source: Source) -> Dataset:
    """Gives a copy whose text is decoded, so that any character set is written again as UTF-8."""
    given = source if isinstance(source, Dataset) else _read_source(source)
    tags = _copy_valid(given, GROUPS)
    for keyword in MAY_BE_EMPTY:
        tags.setdefault(keyword, None)
    if tags.PatientSex not in SEXES:
        tags.PatientSex = None
    tags.file_meta = pydicom.FileMetaDataset()
    return tags


def set_character_set(dataset: Dataset) -> None:
    """Says UTF-8 only where ASCII will not do, for the sake of old archives."""
    dataset.pop("SpecificCharacterSet", None)
    elements = (each for each in dataset.iterall() if each.VR in TEXT)
    if not all(str(each.value).isascii() for each in elements):
        dataset.SpecificCharacterSet = UTF_8


def _copy_valid(given: Dataset, groups: tuple[int, ...] = ()) -> Dataset:
    copied = Dataset()
    for tag in list(given.keys()):
        if tag.is_private or (groups and tag.group not in groups):
            continue
        # pydicom parses a value when it is first asked for. One that it cannot is left out.
        with suppress(ValueError, KeyError, NotImplementedError, BytesLengthException):
            element = given[tag]
            if element.keyword != "SpecificCharacterSet":
                copied.add(_copy_element(element))
    return copied


def _copy_element(element: DataElement) -> DataElement:
    tag, kind = element.tag, element.VR
    if kind == "SQ":
        return DataElement(tag, kind, list(map(_copy_valid, element.value)))
    if kind not in dictionary_VR(tag):
        raise ValueError("a value of another kind than its tag's")
    if kind not in TEXT or element.is_empty:
        return DataElement(tag, kind, element.value, validation_mode=config.IGNORE)
    values = element.value if isinstance(element.value, MultiValue) else [element.value]
    texts = [str(value).replace(OLD_SEPARATORS.get(kind, ""), "") for value in values]
    if len(texts) > 1 and dictionary_VM(tag) == "1":
        raise ValueError("several values in place of one")
    # An archive files the objects by the patient's id and name, however wrongly they are written.
    for text in texts if element.keyword not in ("PatientID", "PatientName") else ():
        validate_value(kind, text, config.RAISE)
        if kind in PARSERS:
            PARSERS[kind](text)
    return DataElement(tag, kind, texts, validation_mode=config.IGNORE)


def _read_source(source: Source) -> Dataset:
    if isinstance(source, OpenFile):
        return _read_file(source.file)
    if not isinstance(source, str | PathLike):
        raise NoValidObject("an array has no study to join")
    with Path(source).open("rb") as file:
        return _read_file(file)


def _read_file(file: BinaryIO) -> Dataset:
    if not is_dicom(read_head(file)):
        raise NoValidObject("it is not DICOM, so it has no study to join")
    return pydicom.dcmread(file, force=True, stop_before_pixels=True)
