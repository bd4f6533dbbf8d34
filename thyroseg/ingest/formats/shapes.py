"""Makes regions of polygons, boxes and lines. Coordinates count from the first pixel's corner."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pycocotools import mask as coco_masks

from thyroseg.ingest.formats.region import Label, NoNodule, Region
from thyroseg.scan_area.cropping import cut_out, fill_boxes
from thyroseg.scans.box import Box
from thyroseg.scans.frame import UnreadableScan

Points = Sequence[float] | Sequence[Sequence[float]] | np.ndarray
Shape = tuple[int, ...]
ELLIPSE_POINTS = 180
# Pixels. Converters round a box's corners.
SQUARE_WITHIN = 1.5
# A share of a caliper's length. One that stops this short of the other still meets it.
SHORT_BY = 0.1


def make_box(label: Label, corners: Points, shape: Shape, degrees: float = 0) -> Region:
    """Makes a box from two opposite corners. It may be turned about its centre."""
    first, second = check_points(corners, shape)
    half_axes = _turn(np.diag(second - first) / 2, degrees)
    return _make_box_of_axes(label, (first + second) / 2, half_axes, shape)


def make_line(label: Label, ends: Points, shape: Shape) -> Region:
    """Makes a caliper's line. A longer path is neither that nor an outline."""
    points = check_points(ends, shape)
    region = make_refusal(label, "line")
    return region._replace(line=points) if len(points) == 2 else region


def make_polygons(label: Label, polygons: Sequence[Points], shape: Shape) -> Region:
    """Makes an outline, or a box of a lone rectangle, which is how converters write a box."""
    corners = check_points(polygons[0], shape)
    corners = corners[:-1] if len(corners) == 5 and (corners[0] == corners[-1]).all() else corners
    if len(polygons) == 1 and len(corners) == 4:
        a, b, c, d = corners
        bisect = np.hypot(*(a + c - b - d)) <= SQUARE_WITHIN
        if bisect and abs(np.hypot(*(a - c)) - np.hypot(*(b - d))) <= SQUARE_WITHIN:
            return _make_box_of_axes(label, corners.mean(0), np.array([b - a, c - b]) / 2, shape)
    return Region(label, lambda: np.any([fill_polygon(each, shape) for each in polygons], axis=0))


def make_refusal(label: Label, kind: str) -> Region:
    """Makes a region of a shape that cannot mark a nodule, and fails only if it is meant to."""

    def refuse() -> np.ndarray:
        raise NoNodule(
            f"its {label.name} is a {kind}; draw an outline, a box, or two calipers that cross"
        )

    return Region(label, refuse)


def bound_calipers(one: np.ndarray, other: np.ndarray, shape: Shape) -> Box | None:
    """Gives the box of the ellipse that has these lines as its axes, or None if they don't meet."""
    directions = np.array([one[1] - one[0], other[1] - other[0]])
    if abs(np.linalg.det(directions)) < 1:
        return None
    along = np.linalg.solve(directions.T * (1, -1), other[0] - one[0])
    if (np.abs(along - 0.5) > 0.5 + SHORT_BY).any():
        return None
    centre = one.mean(0) + other.mean(0) - (one[0] + along[0] * directions[0])
    reach = np.hypot(*directions / 2)
    return _bound_points(np.vstack([centre - reach, centre + reach, one, other]), shape)


def fill_polygon(points: Points, shape: Shape) -> np.ndarray:
    """Draws a polygon as COCO's own tools do."""
    corners = check_points(points, shape)
    if len(corners) < 3:
        return np.zeros(shape, bool)
    return decode_runs(coco_masks.frPyObjects([corners.ravel().tolist()], *shape)[0])


def fill_ellipse(centre: Points, radii: Points, degrees: float, shape: Shape) -> np.ndarray:
    """Draws an ellipse that is turned about its centre."""
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    upright = np.column_stack([np.cos(angles), np.sin(angles)]) * radii
    return fill_polygon(_turn(upright, degrees) + centre, shape)


def decode_runs(run_lengths: dict[str, object]) -> np.ndarray:
    """Unpacks one of COCO's run-length masks."""
    return np.asarray(coco_masks.decode(run_lengths), bool)


def check_points(points: Points, shape: Shape) -> np.ndarray:
    """Gives the points as (N, 2), and refuses those that cannot be this picture's pixels."""
    corners = np.asarray(points, float).reshape(-1, 2)
    # Drawing takes time and memory by an outline's length.
    if not (np.abs(corners) < 4 * max(shape)).all():
        raise UnreadableScan("a shape lies far outside the picture")
    if corners.size and 0 < corners.max() <= 1:
        raise UnreadableScan("its coordinates are fractions of the picture; give them in pixels")
    return corners


def paste(part: np.ndarray, left: int, top: int, shape: Shape) -> np.ndarray:
    """Puts a part of a mask in its place in the whole."""
    if not Box.covering(part).moved(left, top).overlap(Box(0, 0, shape[1], shape[0])).area:
        raise UnreadableScan("a mask lies outside the picture")
    return cut_out(part, Box(-left, -top, shape[1] - left, shape[0] - top))


def _make_box_of_axes(label: Label, centre: np.ndarray, axes: np.ndarray, shape: Shape) -> Region:
    """Bounds the ellipse inside a rectangle, as a turned one's corners lie far from its nodule."""
    reach = np.hypot(*axes)
    box = _bound_points(np.array([centre - reach, centre + reach]), shape)
    return Region(label, partial(fill_boxes, [box], shape), box=box)


def _bound_points(points: np.ndarray, shape: Shape) -> Box:
    inside = points.round().clip(0, shape[::-1]).astype(int)
    return Box(*inside.min(0).tolist(), *inside.max(0).tolist())


def _turn(points: np.ndarray, degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(points @ [[cos, sin], [-sin, cos]])
