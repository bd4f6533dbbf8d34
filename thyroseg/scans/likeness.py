"""Finds scans that are the same picture, or nearly: saved again, resized, or the next frame."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from thyroseg.scans.area import ScanArea

SIDE = 20
FLAT = 0.1
THRESHOLD = 0.55
BLOCK = 1024


def signature(grey: np.ndarray, area: ScanArea) -> bytes:
    """Two views. One finds a copy in another frame; one a copy whose scan area came out otherwise.

    Each holds whether a cell is brighter or darker than its neighbours. By sign alone, the strong
    edges that unrelated scans share, such as the skin's, count for no more than faint tissue.
    """
    tissue, in_box = _within_hull(grey, area), signs_in(grey, area)
    views = np.stack([in_box, _signs(grey, tissue) if tissue.mean() > 0.5 else in_box])
    return np.packbits([views > 0, views < 0]).tobytes()


def signs_in(grey: np.ndarray, area: ScanArea) -> np.ndarray:
    return _signs(area.box.of(grey), area.box.of(_within_hull(grey, area)))


def similar_pairs(signatures: Sequence[bytes]) -> Iterator[tuple[int, int, float]]:
    """Two indices, the lower first, and the cosine between their closer views."""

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


def _within_hull(grey: np.ndarray, area: ScanArea) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros(grey.shape, np.uint8), area.hull, (1,))


def _cells(pixels: np.ndarray) -> np.ndarray:
    """With a border of one cell, for the neighbours."""
    return cv2.resize(pixels.astype(np.float32), (SIDE + 2,) * 2, interpolation=cv2.INTER_AREA)


def _signs(pixels: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Zero along the tissue's outline, which all scans of one probe share."""
    cells, inside = _cells(pixels), cv2.blur(_cells(tissue), (3, 3)) > 0.95
    detail = cells - cv2.blur(cells, (3, 3))
    return np.asarray(np.sign(detail) * (np.abs(detail) > FLAT) * inside)[1:-1, 1:-1]
