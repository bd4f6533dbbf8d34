"""Finds scans that are the same picture, or nearly: saved again, resized, or the next frame."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from thyroseg.scan_area.area import ScanArea

# Cells a side. They are large enough for speckle to average out, and so survive resizing.
SIDE = 20
# Grey levels. A cell that differs less from its neighbours has no sign.
FLAT = 0.1
# The cosine from which two scans are copies. Unrelated ones lie around 0.
THRESHOLD = 0.55
# Scans that are compared at a time, which keeps the memory flat.
BLOCK = 1024
# Tissue must fill this share of a frame, or the frame's own cells are too coarse to compare.
LEAST_OF_FRAME = 0.5
# The share of a cell and its neighbours that must be tissue.
WHOLLY_INSIDE = 0.95


def make_signature(grey: np.ndarray, area: ScanArea) -> bytes:
    """Makes the bytes by which `find_similar_pairs` compares a scan.

    Two views. One finds a copy in another frame; one a copy whose scan area came out otherwise.

    Each holds whether a cell is brighter or darker than its neighbours. By sign alone, the strong
    edges that unrelated scans share, such as the skin's, count for no more than faint tissue.
    """
    tissue, in_box = _fill_hull(grey, area), read_signs(grey, area)
    views = np.stack(
        [in_box, _compare_cells(grey, tissue) if tissue.mean() > LEAST_OF_FRAME else in_box]
    )
    return np.packbits([views > 0, views < 0]).tobytes()


def read_signs(grey: np.ndarray, area: ScanArea) -> np.ndarray:
    """Gives +1 for each cell of the area that is brighter than its neighbours, and -1 if darker."""
    return _compare_cells(area.box.of(grey), area.box.of(_fill_hull(grey, area)))


def find_similar_pairs(signatures: Sequence[bytes]) -> Iterator[tuple[int, int, float]]:
    """Yields two indices, the lower first, and the cosine between their closer views."""

    def unit_vectors(start: int) -> np.ndarray:
        """(view, scan, cell)."""
        packed = np.frombuffer(b"".join(signatures[start : start + BLOCK]), np.uint8)
        brighter, darker = np.unpackbits(packed).reshape(-1, 2, 2, SIDE**2).transpose(1, 2, 0, 3)
        signs = (brighter - darker).view(np.int8).astype(np.float32, order="C")
        signs /= np.sqrt(np.vecdot(signs, signs)).clip(1)[..., None]
        return np.asarray(signs)

    for top in range(0, len(signatures), BLOCK):
        rows = unit_vectors(top)
        for left in range(top, len(signatures), BLOCK):
            cosines = rows @ unit_vectors(left).mT
            if cosines.max() < THRESHOLD:
                continue
            for row, column in np.argwhere(cosines.max(0) >= THRESHOLD).tolist():
                if top + row < left + column:
                    yield top + row, left + column, float(cosines[:, row, column].max())


def _fill_hull(grey: np.ndarray, area: ScanArea) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros(grey.shape, np.uint8), area.hull, (1,))


def _average_cells(pixels: np.ndarray) -> np.ndarray:
    """Shrinks a picture to its cells, with a border of one cell for the neighbours."""
    return cv2.resize(pixels.astype(np.float32), (SIDE + 2,) * 2, interpolation=cv2.INTER_AREA)


def _compare_cells(pixels: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Compares each cell with its neighbours, but not on the outline that all scans share."""
    cells, inside = _average_cells(pixels), cv2.blur(_average_cells(tissue), (3, 3)) > WHOLLY_INSIDE
    detail = cells - cv2.blur(cells, (3, 3))
    return np.asarray(np.sign(detail) * (np.abs(detail) > FLAT) * inside)[1:-1, 1:-1]
