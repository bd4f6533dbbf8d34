"""A 256-bit hash of how a scan looks. A copy that was resized or saved again has nearly the same.

Bundles store these, so the way that they are made is part of the bundle's format.
"""

import hashlib
from collections.abc import Iterable
from functools import cache

import numpy as np

from thyroseg.scans.area import ScanArea, find_scan_area
from thyroseg.scans.box import Box
from thyroseg.scans.likeness import SIDE, signs_in

BYTES = 32
# Unrelated scans differ in about 128.
MOST_BITS_APART = 56


def sketch_of(grey: np.ndarray, area: ScanArea | None = None) -> bytes:
    """`area` is what `find_scan_area` gave, where the caller has it."""
    area = area or find_scan_area(grey) or ScanArea.filling(Box.covering(grey))
    return np.packbits(_directions() @ signs_in(grey, area).ravel() > 0).tobytes()


def is_among(sketch: bytes, sketches: bytes) -> bool:
    ours, theirs = (np.frombuffer(each, np.uint64).reshape(-1, 4) for each in (sketch, sketches))
    return bool((np.bitwise_count(theirs ^ ours).sum(1) <= MOST_BITS_APART).any())


def united(lists: Iterable[bytes]) -> bytes:
    """Each sketch once, from lists of sketches that lie end to end."""
    sketches = (each[at : at + BYTES] for each in lists for at in range(0, len(each), BYTES))
    return b"".join(dict.fromkeys(sketches))


@cache
def _directions() -> np.ndarray:
    """From a hash, since NumPy's random numbers may change between its releases."""
    stream = hashlib.shake_256(b"thyroseg sketch 1").digest(BYTES * SIDE**2)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(8 * BYTES, SIDE**2)
    return 2 * bits.astype(np.float32) - 1
