"""CVAT for images. Points come as a skeleton's children, as one list, or as one label for each point."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from carshape._arguments import Floats
from carshape._files import in_natural_order
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.drawn import Drawing, DrawnBox, DrawnObject, assemble
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, stated_size
from carshape.errors import DatasetError

_SINGLE = "points"  # the category of the objects that are made of one label for each point


def _coordinates(shape: Element) -> Floats:
    points = np.array([pair.split(",") for pair in shape.attrib["points"].split(";")], float).reshape(-1, 2)
    return points * np.nan if shape.get("outside") == "1" else points


def _box(shape: Element) -> DrawnBox:
    """A turned rectangle gives its bounds."""
    left, top, right, bottom = (float(shape.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    angle = np.radians(float(shape.get("rotation") or 0))
    cosine, sine = abs(float(np.cos(angle))), abs(float(np.sin(angle)))
    width, height = (right - left) * cosine + (bottom - top) * sine, (right - left) * sine + (bottom - top) * cosine
    box = (left + right - width) / 2, (top + bottom - height) / 2, width, height
    return DrawnBox(shape.attrib["label"], box, _group(shape))


def _group(shape: Element) -> str | None:
    return None if shape.get("group_id") == "0" else shape.get("group_id")


def _objects(image: Element, lists: set[str]) -> Iterable[tuple[str, str | None, list[Element]]]:
    """Each object's category, its group, and the elements that hold its points."""
    for skeleton in image.findall("skeleton"):
        yield skeleton.attrib["label"], _group(skeleton), skeleton.findall("points")
    groups = defaultdict(list)
    for shape in image.findall("points"):
        if shape.attrib["label"] in lists:
            yield shape.attrib["label"], _group(shape), [shape]
        else:
            groups[_group(shape)].append(shape)
    for group, shapes in groups.items():
        yield _SINGLE, group, shapes


def _edges(root: Element, category: str, names: list[str]) -> list[tuple[int, int]]:
    drawing = next((label.findtext("svg") for label in root.iter("label") if label.findtext("name") == category), None)
    tags = [dict(re.findall(r'data-([a-z-]{1,12})="([^"]*)"', tag)) for tag in (drawing or "").split("<")]
    nodes = {tag.get("node-id"): names.index(tag["label-name"]) for tag in tags if tag.get("label-name") in names}
    return [
        (nodes[tag["node-from"]], nodes[tag["node-to"]])
        for tag in tags
        if {tag.get("node-from", ""), tag.get("node-to", "")} <= nodes.keys()
    ]


def _gather(shapes: list[Element], names: list[str], as_list: bool) -> tuple[Floats, list[bool]]:
    if as_list:
        points = _coordinates(shapes[0])
        if len(points) != len(names):
            raise DatasetError(
                f"a list has {len(points)} points and others have {len(names)}, so which is which is unknown"
            )
        return points, [shapes[0].get("occluded") == "1"] * len(names)
    points, hidden = np.full((len(names), 2), np.nan), [False] * len(names)
    times = Counter(shape.attrib["label"] for shape in shapes)
    if sum(n > 1 for n in times.values()) > len(times) / 2:
        raise DatasetError("most labels occur more than once; in CVAT, group the points of each object")
    for shape in shapes:
        clicks = _coordinates(shape)
        # A landmark that was placed twice, in different places, is left unlabelled rather than guessed.
        if times[shape.attrib["label"]] == 1 and not np.ptp(clicks, axis=0).max() > 2:
            k = names.index(shape.attrib["label"])
            points[k], hidden[k] = clicks[0], shape.get("occluded") == "1"
    return points, hidden


def _scheme(root: Element, label: str, used: set[str], length: int | None) -> Dataset:
    declared = [(own.findtext("name") or "", own.findtext("parent")) for own in root.iter("label")]
    names = [name for name, parent in declared if parent == label or (parent is None and name in used)]
    names = [str(k) for k in range(length)] if length else list(dict.fromkeys(names + in_natural_order(used)))
    return Dataset(names, skeleton=_edges(root, label, names))


def read(path: Path, root: Element, category: str | None) -> Dataset:
    images = root.findall("image")
    if not images and root.find("track") is not None:
        raise DatasetError("this is CVAT for video; export the task as CVAT for images 1.1, or as COCO Keypoints")
    lengths = defaultdict[str, Counter[int]](Counter)
    for shape in root.findall("image/points"):
        lengths[shape.attrib["label"]][shape.attrib["points"].count(";") + 1] += 1
    lists = {label: usual for label, counts in lengths.items() if (usual := counts.most_common(1)[0][0]) > 1}
    objects = [list(_objects(image, set(lists))) for image in images]
    used = defaultdict[str, set[str]](set)
    for label, _, shapes in (found for group in objects for found in group):
        used[label].update(shape.attrib["label"] for shape in shapes)
    schemes = {label: _scheme(root, label, parts, lists.get(label)) for label, parts in used.items()}
    finder, drawings, subsets = ImageFinder(path), [], {image.get("subset") for image in images}
    for image, group in zip(images, objects, strict=True):
        with blaming(f"image {image.get('name')}"):
            name = image.attrib["name"]
            file = finder.find(f"{image.get('subset', '')}/{name}".lstrip("/") if len(subsets) > 1 else name)
            drawing = Drawing(Photo(file, stated_size(image.get("width"), image.get("height"))))
            drawing.boxes = [_box(box) for box in image.findall("box") if box.get("outside") != "1"]
            for label, number, shapes in group:
                if category in (None, label) or category not in schemes:
                    points, hidden = _gather(shapes, schemes[label].names, label in lists)
                    drawing.objects.append(DrawnObject(label, points, np.array(hidden), number))
            drawings.append(drawing)
    return assemble(drawings, schemes, category, _SINGLE)
