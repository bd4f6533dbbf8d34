"""A DICOM file's pixel data, left where it lies, so that a long loop is never in memory whole."""

import io
from bisect import bisect_right
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple, Self

from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import parse_basic_offsets, parse_fragments
from pydicom.filereader import data_element_generator

from thyroseg.scans.frame import DamagedScan

ITEM_HEADER = 8
DAMAGED = "the DICOM file is cut off or damaged"


class PixelData(NamedTuple):
    file: BinaryIO
    start: int
    length: int
    representation: str

    @classmethod
    def in_memory(cls, dataset: Dataset) -> Self:
        content = dataset.PixelData
        return cls(io.BytesIO(content), 0, len(content), dataset["PixelData"].VR)

    @classmethod
    def after(cls, header: Dataset, file: BinaryIO) -> Self:
        """Finds the pixels in a file, which stands where reading the header stopped."""
        if header.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian:
            file = header.buffer  # pydicom inflates such a file whole.
        is_implicit, is_little_endian = map(bool, header.original_encoding)
        elements = data_element_generator(file, is_implicit, is_little_endian, defer_size=0)
        element = next(elements, None)
        if not isinstance(element, RawDataElement) or element.tag != "PixelData":
            raise DamagedScan(DAMAGED)
        return cls(file, element.value_tell, element.length, element.VR or "OW")

    def from_the_start(self) -> BinaryIO:
        self.file.seek(self.start)
        return self.file


class JoinedFragments(io.RawIOBase):
    """Compressed pixel data without its item headers: in DICOM video, that is a video file."""

    def __init__(self, pixels: PixelData) -> None:
        self.file, self.position = pixels.from_the_start(), 0
        parse_basic_offsets(self.file)
        self.starts = [offset + ITEM_HEADER for offset in parse_fragments(self.file)[1]]
        self.ends = list(accumulate(map(self._length_of_fragment, self.starts)))

    def _length_of_fragment(self, start: int) -> int:
        self.file.seek(start - 4)
        return int.from_bytes(self.file.read(4), "little")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.ends[-1])[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self.ends, self.position)
        if index == len(self.ends):
            return 0
        self.file.seek(self.starts[index] + self.position - (self.ends[index - 1] if index else 0))
        content = self.file.read(min(len(buffer), self.ends[index] - self.position))
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)
