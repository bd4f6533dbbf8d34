"""A 256-bit hash of how a scan looks. A copy that was resized or saved again has nearly the same.

Bundles store these, so the way that they are made is part of the bundle's format.
"""

import hashlib
from collections.abc import Iterable
from functools import cache

import numpy as np

from thyroseg.scan_area.area import ScanArea, find_scan_area
from thyroseg.scan_area.likeness import SIDE, read_signs
from thyroseg.scans.box import Box

BYTES = 32
# Unrelated scans differ in about 128.
MOST_BITS_APART = 56


def make_sketch(grey: np.ndarray, area: ScanArea | None = None) -> bytes:
    """Hashes how a scan looks. `area` is what `find_scan_area` gave, where the caller has it."""
    area = area or find_scan_area(grey) or ScanArea.filling(Box.covering(grey))
    return np.packbits(_draw_directions() @ read_signs(grey, area).ravel() > 0).tobytes()


def is_among(sketch: bytes, sketches: bytes) -> bool:
    """Tells whether a sketch is near any in a list of them."""
    ours, theirs = (np.frombuffer(each, np.uint64).reshape(-1, 4) for each in (sketch, sketches))
    return bool((np.bitwise_count(theirs ^ ours).sum(1) <= MOST_BITS_APART).any())


def unite_sketches(lists: Iterable[bytes]) -> bytes:
    """Keeps each sketch once, from lists of sketches that lie end to end."""
    sketches = (each[at : at + BYTES] for each in lists for at in range(0, len(each), BYTES))
    return b"".join(dict.fromkeys(sketches))


@cache
def _draw_directions() -> np.ndarray:
    """Draws them from a hash, since NumPy's random numbers may change between its releases."""
    stream = hashlib.shake_256(b"thyroseg sketch 1").digest(BYTES * SIDE**2)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(8 * BYTES, SIDE**2)
    return 2 * bits.astype(np.float32) - 1
