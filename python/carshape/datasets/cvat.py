"""CVAT for images. Points come as a skeleton's children, as one list, or as one label for each point."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from carshape._arguments import Box, Floats
from carshape._files import in_natural_order
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, pick_category, stated_size
from carshape.errors import DatasetError

_SINGLE = "points"  # the category of the objects that are made of one label for each point


def _coordinates(shape: Element) -> Floats:
    points = np.array([pair.split(",") for pair in shape.attrib["points"].split(";")], float).reshape(-1, 2)
    return points * np.nan if shape.get("outside") == "1" else points


def _box(shape: Element) -> Box:
    left, top, right, bottom = (float(shape.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    return left, top, right - left, bottom - top


def _objects(image: Element, lists: set[str]) -> Iterable[tuple[str, Element | None, list[Element]]]:
    """Each object's category, its own element if it has one, and the elements that hold its points."""
    for skeleton in image.findall("skeleton"):
        yield skeleton.attrib["label"], skeleton, skeleton.findall("points")
    groups = defaultdict(list)
    for shape in image.findall("points"):
        if shape.attrib["label"] in lists:
            yield shape.attrib["label"], shape, [shape]
        else:
            groups[shape.get("group_id")].append(shape)
    for shapes in groups.values():
        yield _SINGLE, None, shapes


def _edges(root: Element, category: str, names: list[str]) -> list[tuple[int, int]]:
    drawing = next((label.findtext("svg") for label in root.iter("label") if label.findtext("name") == category), None)
    tags = [dict(re.findall(r'data-([a-z-]{1,12})="([^"]*)"', tag)) for tag in (drawing or "").split("<")]
    nodes = {tag.get("node-id"): names.index(tag["label-name"]) for tag in tags if tag.get("label-name") in names}
    return [
        (nodes[tag["node-from"]], nodes[tag["node-to"]])
        for tag in tags
        if {tag.get("node-from", ""), tag.get("node-to", "")} <= nodes.keys()
    ]


def _own_box(points: Floats, group: str | None, boxes: list[Element]) -> Element | None:
    """The box in the object's group; else the smallest ungrouped one that holds nearly all its points."""

    def holds(box: Box) -> bool:
        reach = np.abs(points - np.add(box[:2], np.divide(box[2:], 2))) / np.maximum(box[2:], 1)
        return bool((reach.max(axis=1) < 0.55).sum() >= 0.8 * np.isfinite(points[:, 0]).sum())

    grouped = [box for box in boxes if group is not None and box.get("group_id") == group]
    return min(
        grouped or [box for box in boxes if box.get("group_id") is None and holds(_box(box))],
        key=lambda box: _box(box)[2] * _box(box)[3],
        default=None,
    )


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


def read(path: Path, root: Element, category: str | None) -> Dataset:
    images = root.findall("image")
    if not images and root.find("track") is not None:
        raise DatasetError("this is CVAT for video; export it as CVAT for images")
    lengths = defaultdict[str, Counter[int]](Counter)
    for shape in root.findall("image/points"):
        lengths[shape.attrib["label"]][shape.attrib["points"].count(";") + 1] += 1
    lists = {label: usual for label, counts in lengths.items() if (usual := counts.most_common(1)[0][0]) > 1}
    objects = [list(_objects(image, set(lists))) for image in images]
    if not any(objects):
        raise DatasetError("it has no points or skeletons")
    chosen = pick_category((found[0] for group in objects for found in group), category)
    objects = [[found for found in group if found[0] == chosen] for group in objects]

    used = {shape.attrib["label"] for group in objects for _, _, shapes in group for shape in shapes}
    declared = [(label.findtext("name") or "", label.findtext("parent")) for label in root.iter("label")]
    names = [name for name, parent in declared if parent == chosen or (parent is None and name in used)]
    names = (
        [str(k) for k in range(lists[chosen])]
        if chosen in lists
        else list(dict.fromkeys(names + in_natural_order(used)))
    )
    data = Dataset(names, skeleton=_edges(root, chosen, names))

    finder, spare, box_labels = ImageFinder(path), [], Counter[str | None]()
    for image, group in zip(images, objects, strict=True):
        with blaming(f"image {image.get('name')}"):
            photo = Photo(finder.find(image.attrib["name"]), stated_size(image.get("width"), image.get("height")))
            data.photos.append(photo)
            boxes = image.findall("box")
            for _, own, shapes in group:
                points, hidden = _gather(shapes, names, chosen in lists)
                box = (
                    _own_box(points, (shapes[0] if own is None else own).get("group_id"), boxes)
                    if np.isfinite(points).any()
                    else None
                )
                if box is not None:
                    boxes.remove(box)
                    box_labels[box.get("label")] += 1
                data.add(photo, points, box=None if box is None else _box(box), hidden=hidden)
            spare += [(photo, box) for box in boxes]
    for photo, box in spare:
        if box.get("label") == chosen or box.get("label") in box_labels:
            data.add(photo, np.full((len(names), 2), np.nan), box=_box(box))
    return data
