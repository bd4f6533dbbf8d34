"""What both DICOM objects take from the picture that they refer to, and their UIDs."""

import hashlib
import warnings
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from pydicom import Dataset
from pydicom.uid import UID, UltrasoundImageStorage

from thyroseg.common.version import __version__
from thyroseg.outputs.formats.dicom_tags import read_tags, set_character_set
from thyroseg.outputs.formats.subject import NoValidObject, Subject

PRODUCT = "thyroseg"
IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
# highdicom knows no retired or private class, so it gets this, and `finish` restores the real one.
STAND_IN = UltrasoundImageStorage
# Far above a scanner's own, so that viewers list these series last.
FIRST_SERIES_NUMBER = 9000
# Cornerstone, and so OHIF, draws an outline only if its tracking id starts with its tool's name.
OUTLINE_TOOL = "Cornerstone3DTools@^0.1.0:PlanarFreehandROI"

# Its warnings quote the patient's name.
warnings.filterwarnings("ignore", module=r"highdicom(\.|$)")


class DicomSource:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.header = subject, read_tags(subject.source)
        header = self.header
        for keyword in IDENTIFIERS:
            if not UID(str(header.get(keyword) or "")).is_valid:
                raise NoValidObject(f"its {keyword} is missing, or is no valid UID")
        if (header.Rows, header.Columns) != subject.frames[0].shape:
            raise NoValidObject("the outlines are of another picture")
        # Only then may a reference name a frame.
        self.is_loop = subject.frames[0].count > 1
        self.sop_class, header.SOPClassUID = header.SOPClassUID, STAND_IN
        self._result = _hash_result(subject)

    def identify(self, modality: str) -> dict[str, Any]:
        """Gives highdicom's arguments. The same result of the same source has the same UIDs.

        Each object has a series of its own, since OHIF loads only the last report of a series.
        """
        number = self.header.get("InstanceNumber")
        return {
            "series_instance_uid": self.derive_uid("series", modality, self._result),
            "series_number": FIRST_SERIES_NUMBER + (modality == "SR"),
            "series_description": self.subject.origin,
            "sop_instance_uid": self.derive_uid("instance", modality, self._result),
            "instance_number": max(number, 1) if isinstance(number, int) else 1,
            "manufacturer": PRODUCT,
            "manufacturer_model_name": PRODUCT,
            "software_versions": __version__,
            "device_serial_number": "0",
        }

    def track(self, lesion: int | None) -> tuple[str, str]:
        """Gives the UID and the id by which a viewer joins a lesion's segment and measurements."""
        name = f"{OUTLINE_TOOL}:nodule {lesion}" if lesion else "no nodule found"
        return self.derive_uid("lesion", str(lesion), self._result), name

    def derive_uid(self, *parts: str) -> str:
        return make_uid(self.header.SOPInstanceUID, *parts)

    def finish(self, made: Dataset) -> None:
        for element in made.iterall():
            if element.keyword == "ReferencedSOPClassUID" and element.value == STAND_IN:
                element.value = self.sop_class
        set_character_set(made)


def name_algorithm(model: str) -> str:
    """Fits a model's name to DICOM's text, which has a limit and no backslash."""
    plain = "".join(char if " " <= char <= "~" and char != "\\" else "_" for char in model)
    return f"{PRODUCT} {plain[-54:]}"


def make_uid(*parts: str) -> str:
    return f"2.25.{uuid5(NAMESPACE_OID, ' '.join([PRODUCT, *parts])).int}"


def _hash_result(subject: Subject) -> str:
    """Covers all that the objects say, so that an archive never takes a change for a copy."""
    digest = hashlib.sha256(f"{__version__} {subject.origin}".encode())
    for frame in subject.frames:
        for row in frame.rows:
            digest.update(repr(vars(row) | {"file": None}).encode())
        for nodule in frame.found:
            digest.update(repr(nodule.box).encode() + nodule.mask.tobytes())
    return digest.hexdigest()
