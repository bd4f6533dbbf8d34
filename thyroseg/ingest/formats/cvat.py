"""CVAT's own XML, for images or for video, as exported from a job, a task or a project."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import iterparse

from thyroseg.ingest.formats import shapes
from thyroseg.ingest.formats.listed import Annotation, Listed, Picture
from thyroseg.ingest.formats.region import Label, Region
from thyroseg.scans.frame import UnreadableScan, refuse_if_too_large


class Task(NamedTuple):
    video: str = ""
    """A job's export names none."""
    size: tuple[int, int] | None = None
    subset: str = ""
    offset: int = 0
    """A project numbers its frames on through the tasks of each subset."""


def read_cvat(path: Path) -> Listed:
    """Reads the file's pictures and shapes. Of a video, it lists the frames that have a shape."""
    listed, tasks = Listed(_make_region), {"": Task()}
    tracked: dict[str, Picture] = {}
    for part in _stream(path):
        if part.tag == "meta":
            tasks = _read_tasks(part)
        elif part.tag == "tag":
            listed.tags += 1
        elif part.tag == "image":
            picture = _read_image(part, f"image {len(listed.pictures)}", _find_task(part, tasks))
            listed.pictures.append(picture)
            listed.add((picture.key, _read_shape(e, e)) for e in part if e.tag != "tag")
            listed.tags += len(part.findall("tag"))
        elif part.tag == "track":
            task = _find_task(part, tasks)
            for shape in (e for e in part if e.get("frame") and e.get("outside") != "1"):
                frame = int(shape.attrib["frame"])
                key, clip = f"{part.get('task_id')} {frame}", (task.video, frame - task.offset + 1)
                tracked[key] = Picture(f"frame_{frame:06d}", key, task.size, task.subset, clip)
                listed.add([(key, _read_shape(shape, part))])
    listed.pictures += tracked.values()
    return listed


def _stream(path: Path) -> Iterator[Element]:
    """Yields the top elements, and drops each once it has been read."""
    open_elements: list[Element] = []
    for event, element in iterparse(path, ("start", "end")):
        if event == "start":
            open_elements.append(element)
        elif open_elements.pop() is not None and len(open_elements) == 1:
            yield element
            open_elements[0].remove(element)


def _read_tasks(meta: Element) -> dict[str, Task]:
    """Gives a project's tasks by their ids, or else the file's one task or job."""
    if not (listed := meta.findall("project/tasks/task")):
        return {"": Task(meta.findtext(".//source", ""), _read_size(meta))}
    tasks, offsets = {}, Counter[str]()
    for each in sorted(listed, key=lambda task: int(task.findtext("id", ""))):
        subset, video = each.findtext("subset", ""), each.findtext("source", "")
        tasks[each.findtext("id", "")] = Task(video, _read_size(each), subset, offsets[subset])
        step = int(each.findtext("frame_filter", "").removeprefix("step=") or 1)
        start, size = (int(each.findtext(key) or 0) for key in ("start_frame", "size"))
        offsets[subset] += start + step * size
    return tasks


def _read_size(holder: Element) -> tuple[int, int] | None:
    if (stated := holder.find(".//original_size")) is None:
        return None
    return int(stated.findtext("height", "")), int(stated.findtext("width", ""))


def _find_task(part: Element, tasks: dict[str, Task]) -> Task:
    if len(tasks) == 1:
        return next(iter(tasks.values()))
    if part.tag == "track" and part.get("task_id") not in tasks:
        raise UnreadableScan("a track names none of the project's tasks; export each task alone")
    return tasks.get(part.get("task_id", ""), Task())


def _read_image(image: Element, key: str, task: Task) -> Picture:
    name, height = image.attrib["name"], image.get("height")
    size = (int(height), int(image.attrib["width"])) if height else None
    is_of_video = task.video or task.size
    clip = (task.video, int(image.attrib["id"]) - task.offset + 1) if is_of_video else None
    return Picture(name, key, size, image.get("subset", ""), clip)


def _read_shape(element: Element, labelled: Element) -> Annotation:
    return {**element.attrib, "kind": element.tag, "label": labelled.attrib["label"]}


def _make_region(given: Annotation, shape: tuple[int, ...]) -> Region:
    label, degrees = Label(given["label"], None), float(given.get("rotation", 0))
    points = given.get("points", "").replace(";", ",").split(",")

    def read(*keys: str) -> list[float]:
        return [float(given[key]) for key in keys]

    match given["kind"]:
        case "polygon":
            return Region(label, partial(shapes.fill_polygon, points, shape))
        case "ellipse":
            centre, radii = read("cx", "cy"), read("rx", "ry")
            return Region(label, partial(shapes.fill_ellipse, centre, radii, degrees, shape))
        case "mask":
            return Region(label, partial(_decode, given, shape))
        case "box":
            return shapes.make_box(label, read("xtl", "ytl", "xbr", "ybr"), shape, degrees)
        case "polyline":
            return shapes.make_line(label, points, shape)
    return shapes.make_refusal(label, given["kind"])


def _decode(given: Annotation, shape: tuple[int, ...]) -> np.ndarray:
    """Unpacks runs, which go row by row through the mask's own box and start outside the mask."""
    left, top, width, height = (int(given[key]) for key in ("left", "top", "width", "height"))
    refuse_if_too_large(width, height)
    runs = list(map(int, given["rle"].split(",")))
    if sum(runs) != width * height:
        raise ValueError("the runs do not fill the box")
    part = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return shapes.paste(part, left, top, shape)
